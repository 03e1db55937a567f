"""VTK's side of vtk_files.rs."""

from xml.etree import ElementTree

import numpy as np
from samples import CUBE, ODD_NAME, OURS, THEIRS, TYPES, assert_same
from vtkmodules import vtkCommonDataModel as model
from vtkmodules import vtkIOXML as xml
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkPoints, vtkStringOutputWindow

POINTS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]], float)
MASS = np.arange(1.0, 6.0)
KINDS = {".vti": "ImageData", ".vtp": "PolyData", ".vtu": "UnstructuredGrid"}

# VTK reports a bad file here, and goes on.
messages = vtkStringOutputWindow()
vtkOutputWindow.SetInstance(messages)


def read(path):
    ElementTree.parse(path)
    reader = getattr(xml, f"vtkXML{KINDS[path.suffix]}Reader")()
    reader.SetFileName(str(path))
    reader.Update()
    assert messages.GetOutput() == "", messages.GetOutput()
    return reader.GetOutput()


def field(data, name):
    return vtk_to_numpy(data.GetArray(name))


def cells_of(data):
    cells = (data.GetCell(number) for number in range(data.GetNumberOfCells()))
    return [(cell.GetCellType(), [cell.GetPointId(k) for k in range(cell.GetNumberOfPoints())]) for cell in cells]


def ramp(shape):
    return np.fromfunction(lambda i, j, k: 100 * i + 10 * j + k, shape)


def check_images(folder, form):
    image = read(folder / f"{form} image.vti")
    assert (image.GetDimensions(), image.GetOrigin(), image.GetSpacing()) == ((4, 3, 2), (1, -2, 1e-300), (0.1, 2, 3))
    assert image.GetPointData().GetScalars().GetName() == ODD_NAME
    assert image.GetScalarComponentAsDouble(3, 1, 0, 0) == 310
    assert_same(field(image.GetPointData(), ODD_NAME), CUBE.ravel("F"))
    assert_same(field(image.GetCellData(), "p"), ramp((3, 2, 1)).ravel("F"))
    flat = read(folder / f"{form} flat.vti")
    assert flat.GetDimensions() == (5, 3, 1)
    assert_same(vtk_to_numpy(flat.GetCellData().GetVectors()), ramp((4, 2, 3)).swapaxes(0, 1).reshape(8, 3))


def check_particles(folder, form):
    particles = read(folder / f"{form} particles.vtp")
    assert_same(vtk_to_numpy(particles.GetPoints().GetData()), POINTS)
    assert_same(field(particles.GetPointData(), "mass"), MASS)
    assert_same(field(particles.GetPointData(), "v"), POINTS)
    assert cells_of(particles) == [(model.VTK_VERTEX, [point]) for point in range(5)]
    flat = read(folder / f"{form} flat.vtp")
    assert_same(vtk_to_numpy(flat.GetPoints().GetData()), np.array([[1, 4, 0], [2, 5, 0], [3, 6, 0]], "f4"))
    assert read(folder / f"{form} none.vtp").GetNumberOfPoints() == 0


def check_mesh(folder, form):
    mesh = read(folder / f"{form} mesh.vtu")
    assert_same(vtk_to_numpy(mesh.GetPoints().GetData()), POINTS)
    assert_same(field(mesh.GetPointData(), "mass"), MASS)
    assert_same(field(mesh.GetCellData(), "mass"), MASS)
    assert cells_of(mesh) == [
        (model.VTK_TRIANGLE, [0, 1, 2]),
        (model.VTK_TRIANGLE, [1, 4, 2]),
        (model.VTK_LINE, [0, 3]),
        (model.VTK_POLYGON, [0, 1, 4, 2]),
        (model.VTK_TETRA, [0, 1, 2, 3]),
    ]


def check(folder):
    for form in ["plain", "compressed"]:
        check_images(folder, form)
        check_particles(folder, form)
        check_mesh(folder, form)
    assert_same(field(read(folder / "blocks.vti").GetPointData(), "u"), ramp((41, 30, 30)).ravel("F"))
    for name, values in TYPES.items():
        if name == "bool":
            values = values.astype("u1")
        elif name.startswith("complex"):
            values = np.stack([values.real, values.imag], axis=1)
        if name != "float16":
            assert_same(field(read(folder / f"{name}.vti").GetPointData(), "x"), values)
    # The reader of .pvd files is ParaView's, and not in VTK.
    steps = ElementTree.parse(folder / 'a & "b".pvd').findall("Collection/DataSet")
    assert [float(step.get("timestep")) for step in steps] == [0, 0.1]
    assert [read(folder / step.get("file")).GetNumberOfPoints() for step in steps] == [5, 5]


def add(data, name, values):
    array = numpy_to_vtk(values, deep=True)
    array.SetName(name)
    data.AddArray(array)


def make_data_sets():
    image = model.vtkImageData()
    image.SetExtent(2, 5, 0, 2, -1, 0)
    image.SetOrigin(1, -2, 0)
    image.SetSpacing(0.5, 2, 3)
    # VTK's writer does not escape names, and so would make a file that is not XML of the odd one.
    add(image.GetPointData(), "ρ u", CUBE.ravel("F"))
    add(image.GetCellData(), "p", -ramp((3, 2, 1)).ravel("F").astype("i2"))
    points = vtkPoints()
    points.SetData(numpy_to_vtk(POINTS, deep=True))
    mesh = model.vtkUnstructuredGrid()
    mesh.SetPoints(points)
    mesh.InsertNextCell(model.VTK_TETRA, 4, [0, 1, 2, 3])
    mesh.InsertNextCell(model.VTK_TRIANGLE, 3, [1, 4, 2])
    add(mesh.GetCellData(), "p", np.array([0.1, -np.inf], "f4"))
    surface = model.vtkPolyData()
    surface.SetPoints(points)
    surface.AllocateEstimate(1, 3)
    surface.InsertNextCell(model.VTK_TRIANGLE, 3, [1, 4, 2])
    add(surface.GetPointData(), "v", POINTS)
    return {".vti": image, ".vtu": mesh, ".vtp": surface}


def write(data, form, suffix):
    words = form.split()
    writer = getattr(xml, f"vtkXML{KINDS[suffix]}Writer")()
    writer.SetInputData(data)
    writer.SetFileName(str(THEIRS / f"{form}{suffix}"))
    writer.SetDataMode({"ascii": writer.Ascii, "binary": writer.Binary}.get(words[0], writer.Appended))
    writer.SetEncodeAppendedData("raw" not in words)
    writer.SetCompressorType(writer.ZLIB if "zlib" in words else writer.LZ4 if "lz4" in words else writer.NONE)
    writer.SetBlockSize(40)
    writer.SetByteOrder(writer.BigEndian if "big" in words else writer.LittleEndian)
    writer.SetHeaderType(64 if "64" in words else 32)
    if "pieces" in words:
        writer.SetNumberOfPieces(2)
    assert writer.Write()


for folder in OURS:
    check(folder)

data_sets = make_data_sets()
for form in ["ascii", "binary", "binary zlib", "base64", "base64 zlib", "raw", "raw zlib", "raw zlib big 64"]:
    for suffix, data in data_sets.items():
        write(data, form, suffix)
image = data_sets[".vti"]
write(image, "lz4", ".vti")
write(image, "pieces", ".vti")
image.SetDirectionMatrix(0, 1, 0, -1, 0, 0, 0, 0, 1)
write(image, "turned", ".vti")

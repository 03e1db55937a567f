"""The side of h5py in hdf5_files.rs."""

import h5py
import numpy as np
from samples import BIG_TYPES, CUBE, ODD_NAME, OURS, THEIRS, TYPES, VECTORS, assert_same

EMPTY = np.zeros((2, 0, 3))


def check(file, compression):
    parts = np.zeros((4, 3, 2))
    parts[1:3, 1:3, :1] = CUBE[:2, :2, :1]
    parts[3, 2] = [7, 8]
    others = {f"step/7/{ODD_NAME}": CUBE, "empty": EMPTY, "scalar": np.array(2.5), "vectors": VECTORS, "parts": parts}
    for name, values in (TYPES | others).items():
        assert_same(file[name][...], values)
    for name, values in TYPES.items():
        assert_same(file[name].attrs["last"], values[2])
        assert file[name].compression == compression
    assert list(file["a"]) == ["b"]
    assert dict(file.attrs) == {ODD_NAME: ODD_NAME}
    assert_same(file["step/7"].attrs["time"], 0.25)
    attributes = file["a"].attrs
    assert_same(attributes["spacing"], [0.5, 1, 2])
    assert_same(attributes["none"], np.zeros(0, "i4"))
    assert_same(attributes["long"], np.full(10_000, 1.5))
    assert list(attributes["species"]) == ["e", "H⁺"]


def write_datasets(file):
    for name, values in (TYPES | BIG_TYPES).items():
        file[name] = values
        file[name].attrs.create("last", values[2], dtype=values.dtype)
    cubes = file.create_group("cubes")
    cubes[ODD_NAME] = CUBE
    cubes.create_dataset("chunked", data=CUBE, chunks=(3, 2, 1), maxshape=(None, 3, 2))
    cubes.create_dataset("gzip", data=CUBE, chunks=(2, 2, 2), compression="gzip", shuffle=True, fletcher32=True)
    cubes.create_dataset("lzf", data=CUBE, compression="lzf")
    cubes["link"] = h5py.SoftLink("/cubes/gzip")
    cubes.attrs["vectors"] = VECTORS
    file.update(scalar=2.5, empty=EMPTY, vectors=VECTORS, text=["a"], null=h5py.Empty("f8"))
    file["records"] = np.zeros(2, [("mass", "f8"), ("charge", "f8")])
    file["to be edited"] = np.zeros(12345, "u1")
    file.create_dataset("unwritten", (3,), "f8", fillvalue=7)
    file.create_dataset("never filled", (2, 50), "f8", chunks=(1, 50), fill_time="never")[0] = 1
    file["linked"] = h5py.ExternalLink("other.h5", "/")
    layout = h5py.VirtualLayout((2,), "f8")
    layout[:] = h5py.VirtualSource("other.h5", "x", (2,))
    file.create_virtual_dataset("virtual", layout)
    file.create_dataset("huge", (100_000,) * 3, "f8")
    file.create_dataset("huge and chunked", (100_000,) * 3, "f8", chunks=(4, 4, 4), compression="gzip")


def write_texts(attributes):
    encoded = ODD_NAME.encode()
    attributes["str"] = ODD_NAME
    attributes["bytes"] = encoded
    attributes["fixed bytes"] = np.bytes_(encoded)
    attributes.create("fixed str", encoded, dtype=h5py.string_dtype("utf-8", 50))
    attributes["array of one"] = [ODD_NAME]
    attributes["list"] = ["", "ab", "c"]
    attributes["fixed list"] = np.array([b"", b"ab", b"c"])
    attributes["long fixed"] = np.bytes_(b"x" * 3000)
    attributes["latin"] = "é".encode("latin-1")
    attributes["null"] = h5py.Empty("f8")


for folder in OURS:
    for name, compression in [("plain.h5", None), ("compressed.h5", "gzip")]:
        with h5py.File(folder / name) as file:
            check(file, compression)

with h5py.File(THEIRS / "theirs.h5", "w") as file:
    write_datasets(file)
    write_texts(file.attrs)
with h5py.File(THEIRS / "other.h5", "w") as file:
    file["x"] = [5.0, 6.0]

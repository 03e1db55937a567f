"""NumPy's side of npz_files.rs."""

import zipfile

import numpy as np
from samples import BIG_TYPES, CUBE, ODD_NAME, OURS, THEIRS, TYPES, VECTORS, assert_same

EMPTY = np.zeros((2, 0, 3))


def check(folder):
    expected = TYPES | {ODD_NAME: CUBE, "step/7": EMPTY, "scalar": np.array(2.5), "vectors": VECTORS}
    for name, method in [("plain.npz", zipfile.ZIP_STORED), ("compressed.npz", zipfile.ZIP_DEFLATED)]:
        with np.load(folder / name) as archive:
            assert sorted(archive.files) == sorted(expected)
            assert {member.compress_type for member in archive.zip.infolist()} == {method}
            for key, values in expected.items():
                assert_same(archive[key], values)
    assert np.load(folder / "nothing.npz").files == []


def write_lies(path, method):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, extent in [("huge", 10**15), ("huge in the list too", 400_000_000), ("too much", 1)]:
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array_header_1_0(
                    member, {"descr": "<f8", "fortran_order": False, "shape": (extent,)}
                )
                member.write(bytes(16))
        archive.getinfo("huge in the list too.npy").file_size = 4_000_000_000
        archive.writestr("long header.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff")


for folder in OURS:
    check(folder)

arrays = {ODD_NAME: CUBE, "fortran": np.asfortranarray(CUBE.astype(">f8")), "scalar": 2.5, "empty": EMPTY}
arrays |= TYPES | BIG_TYPES
arrays |= {"records": np.zeros(2, [("mass", "i8")]), "objects": np.array([None]), "text": np.array(["ab"])}
arrays["dates"] = np.array(["2020-01-01"], "datetime64[D]")
np.savez(THEIRS / "plain.npz", **arrays)
np.savez_compressed(THEIRS / "compressed.npz", **arrays)
np.save(THEIRS / "single.npy", CUBE)
write_lies(THEIRS / "lies.npz", zipfile.ZIP_STORED)
write_lies(THEIRS / "compressed lies.npz", zipfile.ZIP_DEFLATED)

# This gives a small archive the records of one of over 4 GiB.
zipfile.ZIP64_LIMIT = 10
np.savez(THEIRS / "zip64.npz", **arrays)

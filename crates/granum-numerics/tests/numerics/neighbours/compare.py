"""Checks the searches in the given folder against SciPy's."""

import json
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree

searches = json.loads((Path(sys.argv[1]) / "searches.json").read_text())
points, queries, periods, radius, within, pairs, nearest, squared_distances = searches
points = np.array(points)
queries = np.array(queries)

tree = cKDTree(points)
assert within == list(tree.query_ball_point(queries, radius, return_sorted=True))

# SciPy leaves open which of two points at one distance comes first, so the distances are compared.
nearest = np.reshape(nearest, (len(queries), -1))
squared_distances = np.reshape(squared_distances, nearest.shape)
assert_allclose(np.sqrt(squared_distances), tree.query(queries, nearest.shape[1])[0], rtol=1e-15)
assert_array_equal(((points[nearest] - queries[:, None]) ** 2).sum(axis=2), squared_distances)

around = cKDTree(points, boxsize=periods).query_ball_point(points, radius, return_sorted=True)
assert pairs == [[j for j in row if j != i] for i, row in enumerate(around)]

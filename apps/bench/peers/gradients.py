#!/usr/bin/env python3
"""The workloads of granum-gradient-bench in JAX, under `jit`. It prints the same lines of JSON.

Where a workload can be laid out in two ways, each is timed.
"""

import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)

Array = Any
# The name of a layout, the loss, and its arguments. The gradient is by the first.
Case = tuple[str, Callable[..., Array], tuple[Array, ...]]
IS_TINY = "--tiny" in sys.argv


def noise(*shape: int) -> Array:
    position = np.arange(np.prod(shape)).reshape(shape)
    return position * position % 1009 / 504 - 1


def stencil() -> Iterator[Case]:
    def loss(u: Array) -> Array:
        inner = slice(1, -1)
        around = u[:-2, inner, inner] + u[2:, inner, inner] + u[inner, :-2, inner] + u[inner, 2:, inner]
        around = around + u[inner, inner, :-2] + u[inner, inner, 2:]
        centre = u[inner, inner, inner]
        return jnp.sum((centre + 0.125 * (around - 6 * centre)) ** 2)

    yield "jax", loss, (noise(*[8 if IS_TINY else 320] * 3),)


def lj() -> Iterator[Case]:
    side = 4 if IS_TINY else 80
    sites = np.indices([side] * 3).reshape(3, -1).T
    x = 1.06 * sites + 0.1 * noise(len(sites), 3)
    atoms = np.arange(len(x))
    # An atom is its own neighbour in the slots that it does not use.
    neighbours = np.tile(atoms[:, None], 112).astype(np.int32)
    count: Array = np.zeros(len(x), int)
    for shift in itertools.product(range(-2, 3), repeat=3):
        other = sites + shift
        j = np.clip(other, 0, side - 1) @ [side * side, side, 1]
        is_near = ((other >= 0) & (other < side)).all(1) & (j != atoms) & (((x - x[j]) ** 2).sum(1) < 2.8**2)
        neighbours[is_near, count[is_near]] = j[is_near]
        count += is_near
    neighbours = neighbours[:, : count.max()]

    def scale(r2: Array) -> Array:
        is_within = (r2 > 0) & (r2 < 2.5**2)
        inv2 = 1 / jnp.where(is_within, r2, 1)
        inv6 = inv2 * inv2 * inv2
        return jnp.where(is_within, 48 * inv6 * (inv6 - 0.5) * inv2, 0)

    def by_atom(x: Array, neighbours: Array) -> Array:
        d = x[:, None] - x[neighbours]
        return jnp.sum(jnp.sum(scale(jnp.sum(d * d, 2))[..., None] * d, 1) ** 2)

    def by_axis(x: Array, neighbours: Array) -> Array:
        d = [x[axis] - x[axis][neighbours] for axis in range(3)]
        factor = scale(sum(part * part for part in d))
        return sum(jnp.sum(jnp.sum(factor * part, 0) ** 2) for part in d)

    yield "jax", by_atom, (x, neighbours)
    yield "jax_atoms_last", by_axis, (x.T, neighbours.T)


def fem() -> Iterator[Case]:
    side = 3 if IS_TINY else 100
    m = side + 1
    x = np.indices([m] * 3).reshape(3, -1).T[:, ::-1] + 0.15 * noise(m**3, 3)
    corners = np.arange(8)[:, None] >> np.arange(3) & 1
    cells = np.indices([side] * 3).reshape(3, -1).T[:, ::-1]
    nodes = ((cells[:, None] + corners) @ [1, m, m * m]).astype(np.int32)
    signs = 2.0 * corners - 1
    f = 1 + signs[:, None] * signs / np.sqrt(3)
    values = 0.125 * f.prod(2)
    slopes = 0.125 * signs * np.roll(f, -1, 2) * np.roll(f, -2, 2)

    def with_einsum(u: Array, x: Array, nodes: Array) -> Array:
        jacobian = jnp.einsum("pad,eac->epdc", slopes, x[nodes])
        cofactor = jnp.cross(jnp.roll(jacobian, -1, 2), jnp.roll(jacobian, -2, 2))
        weight = (1 + (u[nodes] @ values.T) ** 2) / jnp.sum(jacobian[:, :, 0] * cofactor[:, :, 0], 2)
        local_gradient = jnp.einsum("pad,ea->epd", slopes, u[nodes])
        flux = weight[..., None] * jnp.sum(cofactor * local_gradient[..., None], 2)
        residual = jnp.einsum("pad,epd->ea", slopes, jnp.sum(cofactor * flux[:, :, None], 3))
        return jnp.sum(jnp.zeros_like(u).at[nodes].add(residual) ** 2)

    def elements_last(u: Array, x: Array, nodes: Array) -> Array:
        def at_points(weights: Array, nodal: Array) -> Array:
            return sum(weights[:, a, None] * nodal[a] for a in range(8))

        def dot(p: Array, q: Array) -> Array:
            return p[0] * q[0] + p[1] * q[1] + p[2] * q[2]

        own = u[nodes]
        jacobian = [[at_points(slopes[..., d], x[c][nodes]) for c in range(3)] for d in range(3)]
        rows = [(jacobian[d - 2], jacobian[d - 1]) for d in range(3)]
        cofactor = [[p[c - 2] * q[c - 1] - p[c - 1] * q[c - 2] for c in range(3)] for p, q in rows]
        weight = (1 + at_points(values, own) ** 2) / dot(jacobian[0], cofactor[0])
        local_gradient = [at_points(slopes[..., d], own) for d in range(3)]
        flux = [weight * dot([row[c] for row in cofactor], local_gradient) for c in range(3)]
        residual = sum(at_points(slopes[..., d].T, dot(cofactor[d], flux)) for d in range(3))
        return jnp.sum(jnp.zeros_like(u).at[nodes].add(residual) ** 2)

    yield "jax", with_einsum, (noise(m**3), x, nodes)
    yield "jax_elements_last", elements_last, (noise(m**3), x.T, nodes.T)


def median_us(function: Callable[..., Array], arguments: list[Array]) -> float:
    def sample() -> float:
        start = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        return time.perf_counter() - start

    for budget in [0.05, 0.4]:
        samples = [sample() for _ in range(3)]
        while sum(samples) < budget:
            samples.append(sample())
    return 1e6 * statistics.median(samples)


for workload in [stencil, lj, fem]:
    for layout, function, inputs in workload():
        operands = [jnp.asarray(np.ascontiguousarray(operand)) for operand in inputs]
        with_gradient = jax.jit(jax.value_and_grad(function))
        total, gradient = with_gradient(*operands)
        line = {
            "workload": workload.__name__,
            "impl": layout,
            "backend": jax.default_backend(),
            "loss": float(total),
            "gradient_norm": float(jnp.linalg.norm(gradient)),
            "forward_us": median_us(jax.jit(function), operands),
            "median_us": median_us(with_gradient, operands),
        }
        print(json.dumps(line), flush=True)

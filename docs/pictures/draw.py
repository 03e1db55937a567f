#!/usr/bin/env python3
"""Runs some examples, and draws the pictures of the book beside this file.

It needs Matplotlib, MPI, and the module `heat` from `pip install examples/python`.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import heat
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

HERE = Path(__file__).parent
BLUE = "#1f6fb2"
ORANGE = "#e07b22"


def run(package: str, example: str, *arguments: str) -> str:
    command = ["cargo", "run", "--quiet", "--package", package, "--example", example, "--", *arguments]
    return subprocess.run(command, cwd=HERE, check=True, stdout=subprocess.PIPE, text=True).stdout


def two_stream() -> Figure:
    figure, panels = plt.subplots(1, 3, figsize=(10, 2.9), sharey=True, layout="constrained")
    for panel, steps in zip(panels, [850, 1000, 1300]):
        with tempfile.TemporaryDirectory() as folder:
            run("granum-mpi", "two_stream", f"--steps={steps}", f"--save={folder}")
            particles = np.load(Path(folder) / "rank_0.npy")
        for beam, colour in enumerate([BLUE, ORANGE]):
            panel.scatter(*particles[beam::2].T, s=1, linewidths=0, color=colour)
        panel.set(title=f"step {steps}", xlabel="position")
    panels[0].set(ylabel="velocity")
    return figure


def plate() -> Figure:
    figure, panels = plt.subplots(1, 3, figsize=(10, 3.1), layout="constrained")
    u = np.zeros((200, 200))
    u[40:80, 30:70] = 100
    u[120:170, 60:80] = 70
    u[70:130, 130:160] = 50
    done = 0
    for panel, steps in zip(panels, [0, 200, 1500]):
        heat.diffuse(u, 0.25, steps - done)
        done = steps
        image = panel.imshow(u.copy(), cmap="inferno", vmin=0, vmax=100)
        panel.set(title=f"step {steps}", xticks=[], yticks=[])
    figure.colorbar(image, label="temperature")
    return figure


def monte_carlo() -> Figure:
    total, *lines = run("granum", "monte_carlo").splitlines()
    particles = int(total.split()[0])
    absorbed = [int(count) / particles for count in re.findall(r"\d+", total.partition("[")[2])]
    reflected, transmitted = (float(line.split()[1]) for line in lines)
    figure, panel = plt.subplots(figsize=(8, 2.9), layout="constrained")
    depths = [f"cell {cell + 1}" for cell in range(len(absorbed))]
    colours = [BLUE, *[ORANGE] * len(absorbed), BLUE]
    panel.bar(["reflected", *depths, "transmitted"], [reflected, *absorbed, transmitted], color=colours)
    panel.set(ylabel="share of the particles", xlabel="orange: absorbed, by depth")
    return figure


def inversion() -> Figure:
    figure, panels = plt.subplots(1, 4, figsize=(10, 2.8), layout="constrained")
    titles = {"truth": "hidden", "guess_000": "first guess", "guess_005": "5 iterations", "guess_040": "40 iterations"}
    with tempfile.TemporaryDirectory() as folder:
        run("granum", "inversion", folder)
        for panel, (name, title) in zip(panels, titles.items()):
            panel.imshow(plt.imread(Path(folder) / f"{name}.png"))
            panel.set(title=title, xticks=[], yticks=[])
    return figure


for draw in [two_stream, plate, monte_carlo, inversion]:
    draw().savefig(HERE / f"{draw.__name__}.png", dpi=90)

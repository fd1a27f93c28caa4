"""Run the training loop in this process."""

import torch

from core.runs.run import LOG, STEPS
from training.data import Examples
from training.loop import train
from training.watch.meter import Meter


def run_loop(chosen, digits, device="cpu", test_size=None):
    rows = {LOG: [], STEPS: []}
    examples = Examples.on(torch.device(device), digits)
    test = Examples(examples.pixels[:test_size], examples.labels[:test_size])
    network = train(chosen, examples, test, Meter(lambda table, row: rows[table].append(row)))
    return network, rows

"""What each kind of layer does to the tensor, in a sentence or two."""

from core.inside.network import GraphStep

SQUASHES = "on each number by itself. Without such a bend, all the layers would add up to one linear map."
DOES = {
    "input": "The image, a number for each pixel: low for paper and high for ink, on the scale that the model takes.",
    "normalise": "Subtracts the mean brightness and divides by its spread, so that paper becomes slightly negative.",
    "conv": "Slides each filter over its input. Every output is a patch times the filter, summed, plus a bias. "
    "The same few weights serve every position.",
    "edges": "A conv whose filters come from a formula and are never trained: edges and lines, in every direction.",
    "linear": "Every output is a weighted sum of all the inputs, plus a bias.",
    "batch_norm": "Shifts and scales each channel, by its mean and spread in training and by two learned numbers.",
    "max_pool": "Keeps the largest number of each small square. The maps shrink, and exact position matters less.",
    "avg_pool": "Keeps the mean of each small square, so the maps shrink.",
    "global_avg_pool": "Averages each map down to one number: how much of the feature there is, wherever it is.",
    "flatten": "Lays the same numbers out in another shape. It computes nothing.",
    "dropout": "In training it zeroes numbers at random, so that none is relied on. Here it changes nothing.",
    "dropout2d": "In training it zeroes whole maps at random, so that none is relied on. Here it changes nothing.",
    "relu": f"Sets what is negative to zero, working {SQUASHES}",
    "gelu": f"A smooth ReLU, {SQUASHES}",
    "silu": f"A smooth ReLU, x times sigmoid(x), {SQUASHES}",
    "tanh": f"Squeezes into −1 to 1, working {SQUASHES}",
    "sigmoid": f"Squeezes into 0 to 1, working {SQUASHES}",
    "skip": "Adds an earlier tensor to this one. The layers between then learn only a correction, and the gradient has "
    "a way round them.",
    "softmax": "Turns ten scores into probabilities: e to the power of each, divided by their sum.",
    "log_softmax": "Turns ten scores into the logarithms of their probabilities.",
}
FOLDED = " Its batch norm is a fixed scale and shift after training, so the file has it folded into these weights."


def what_it_does(step: GraphStep) -> str:
    text = DOES.get(step.kind, f"The ONNX operator {step.operator}.")
    return text + FOLDED if " + " in step.name else text

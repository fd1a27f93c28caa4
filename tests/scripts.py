"""Training scripts in many styles, as text. Each fault is one edit to a sound script."""

from core import mnist

DATA = """
import gzip, numpy as np, torch, torch.nn as nn, torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset
torch.manual_seed(0)
def idx(name, offset):
    return torch.tensor(np.frombuffer(gzip.open(f"{MNIST}/t10k-{name}-ubyte.gz").read(offset + 3000 * 784), np.uint8)[offset:])
raw, Y = idx("images-idx3", 16).view(-1, 1, 28, 28), idx("labels-idx1", 8)[:3000].long()
X = (raw / 255 - 0.1307) / 0.3081
"""
SCRIPTS = {
    "class": """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.fc1, self.fc2 = nn.Conv2d(1, 4, 5, 2), nn.Linear(144, 32), nn.Linear(32, 10)
        self.drop = nn.Dropout(0.2)
    def forward(self, x):
        x = F.relu(F.max_pool2d(self.conv(x), 2)).flatten(1)
        x = self.drop(F.relu(self.fc1(x)))
        return F.log_softmax(self.fc2(x), dim=1)
model = Net()
optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
train, test = DataLoader(TensorDataset(X[:2400], Y[:2400]), 40, shuffle=True), DataLoader(TensorDataset(X[2400:], Y[2400:]), 200)
for epoch in range(2):
    model.train()
    for x, y in train:
        optimiser.zero_grad()
        loss = F.nll_loss(model(x), y)
        loss.backward()
        optimiser.step()
    model.eval()
    with torch.no_grad():
        print(sum(F.nll_loss(model(x), y).item() for x, y in test))
""",
    "sequential": """
model = nn.Sequential(nn.Linear(784, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Linear(32, 10))
criterion, optimiser = nn.CrossEntropyLoss(), torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
for step in range(160):
    rows = slice(step % 80 * 30, step % 80 * 30 + 30)
    criterion(model.forward(X[rows].view(-1, 784)), Y[rows]).backward()
    if step % 4 == 3:
        optimiser.step(); optimiser.zero_grad()
model.eval()
print(sum(model.forward(X[n].view(1, 784)).argmax().item() == Y[n] for n in range(2400, 2500)))
""",
    "by hand": """
w1, w2 = (torch.randn(784, 32) / 28).requires_grad_(), (torch.randn(32, 10) / 6).requires_grad_()
b1 = torch.zeros(32, requires_grad=True)
for step in range(120):
    rows = torch.randint(2400, (32,))
    scores = torch.tanh(X[rows].flatten(1) @ w1 + b1) @ w2
    F.cross_entropy(scores, Y[rows]).backward()
    for p in (w1, b1, w2):
        p.data -= 0.1 * p.grad
        p.grad.zero_()
""",
    "lstm": """
class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.rnn, self.out = nn.Linear(28, 16), nn.GRU(16, 24, batch_first=True), nn.Linear(24, 10)
    def forward(self, x):
        return self.out(self.rnn(self.embed(x[:, 0, ::3]))[0][:, -1])
model = Reader()
optimiser = torch.optim.RMSprop(model.parameters(), 0.01)
for x, y in DataLoader(TensorDataset(X[:2400], Y[:2400]), 60):
    optimiser.zero_grad(); F.cross_entropy(model(x), y).backward(); optimiser.step()
print(model(X[2400:]).argmax(1))
""",
    "tabular": """
x = torch.randn(300, 5); y = (x[:, :1] + x[:, 1:2] > 0).float()
model = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 1), nn.Sigmoid())
optimiser = torch.optim.Adam(model.parameters(), 0.05)
for epoch in range(120):
    optimiser.zero_grad(); nn.BCELoss()(model(x[:240]), y[:240]).backward(); optimiser.step()
print(model(x[240:]).round().eq(y[240:]).sum())
""",
    "gan": """
G = nn.Sequential(nn.Linear(8, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Linear(32, 784), nn.Tanh())
D = nn.Sequential(nn.Linear(784, 16), nn.LeakyReLU(0.2), nn.Dropout(0.3), nn.Linear(16, 1), nn.Sigmoid())
for_g, for_d, bce, real = torch.optim.Adam(G.parameters()), torch.optim.Adam(D.parameters()), nn.BCELoss(), torch.ones(32, 1)
for step in range(130):
    for_d.zero_grad()
    bce(D(X[torch.randint(2400, (32,))].flatten(1)), real).backward()
    bce(D(G(torch.randn(32, 8))), 1 - real).backward()
    for_d.step()
    if step % 5 == 4:
        for_g.zero_grad(); bce(D(G(torch.randn(32, 8))), real).backward(); for_g.step()
    if step % 30 == 0:
        with torch.no_grad():
            G(torch.randn(100, 8)); G(torch.randn(100, 8))
""",
    "regression": """
x = torch.linspace(-3, 3, 200)[:, None]; y = 300 * x.sin()
model = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))
optimiser = torch.optim.LBFGS(model.parameters(), 0.1, max_iter=5)
def closure():
    optimiser.zero_grad(); loss = F.mse_loss(model(x), y); loss.backward(); return loss
for step in range(30):
    optimiser.step(closure)
print(model(x.flip(0)).mean())
""",
    "frozen": """
backbone = nn.Sequential(nn.Flatten(), nn.Linear(784, 64), nn.BatchNorm1d(64), nn.ReLU(), nn.Dropout()).requires_grad_(False)
model = nn.Sequential(backbone, nn.Linear(64, 10)).eval()
optimiser = torch.optim.Adam(model.parameters(), 0.02)
for x, y in DataLoader(TensorDataset(X[:2400], Y[:2400]), 20):
    optimiser.zero_grad(); F.cross_entropy(model(x), y).backward(); optimiser.step()
x = X[2400:2500].requires_grad_()
for _ in range(5):
    F.cross_entropy(model(x), Y[2400:2500]).backward()
""",
}
LOG_SOFTMAX, EVALUATE = "F.log_softmax(self.fc2(x), dim=1)", "    model.eval()\n"
CROSS_ENTROPY = ("nll_loss", "cross_entropy")
# The script, what must be found first, and the edits.
CASES = [
    *((name, None) for name in SCRIPTS),
    ("class", None, CROSS_ENTROPY),
    ("class", None, (LOG_SOFTMAX, "torch.log(F.softmax(self.fc2(x), dim=1) + 1e-9)")),
    ("class", None, ("optimiser.zero_grad()", "pass"), ("optimiser.step()", "optimiser.step(); model.zero_grad()")),
    ("class", None, ("Dropout(0.2)", "Dropout(0)"), (EVALUATE, "")),
    ("class", None, ("in test))", "in test), [model(x).argmax(1) for x, _ in train][0])")),
    ("class", None, ("40, shuffle=True", "40, shuffle=True, num_workers=1")),
    ("class", None, ("nll_loss(model(x), y)\n", "nll_loss(model(x + 0.2 * torch.randn_like(x)), y)\n")),
    ("class", None, (EVALUATE, "    model.eval(); model.drop.train()\n")),
    ("class", None, ("model = Net()", "model = Net(); model(torch.rand(100, 1, 28, 28) * 255)")),
    ("sequential", None, ("criterion, opt", "model = torch.jit.script(model)\ncriterion, opt")),
    ("class", "softmax-twice", ("log_softmax", "softmax"), CROSS_ENTROPY),
    ("class", "softmax-twice", ("log_softmax", "softmax")),
    ("class", "softmax-twice", ("self.fc2(x), dim", "self.fc2(x).softmax(1), dim")),
    ("class", "squashed-scores", ("self.fc2(x), dim", "F.relu(self.fc2(x)), dim")),
    ("class", "squashed-scores", (LOG_SOFTMAX, "self.drop(self.fc2(x).sigmoid())"), CROSS_ENTROPY),
    ("class", "logits-into-nll", (LOG_SOFTMAX, "self.fc2(x)")),
    ("class", "logits-into-nll", (LOG_SOFTMAX, "self.fc2(x)"), ("loss = F.nll_loss", "loss = F.cross_entropy")),
    ("class", "softmax-axis", ("dim=1", "dim=0")),
    ("class", "no-zero-grad", ("optimiser.zero_grad()", "optimiser.zero_grad")),
    ("class", "no-update", ("optimiser.step()", "optimiser.step")),
    ("class", "no-update", ("optimiser.step()", "optimiser.zero_grad(); optimiser.step()")),
    ("class", "no-update", ("Adam(model.", "Adam(Net().")),
    ("class", "no-update", ("Adam(model.", "Adam(model.fc2.")),
    ("class", "unused-layer", ("        self.drop =", "        self.spare = nn.Linear(3, 3)\n        self.drop =")),
    ("class", "unused-layer", (".flatten(1)", ".flatten(1).detach()")),
    ("class", "stacked-linear", ("F.relu(self.fc1(x))", "self.fc1(x)")),
    ("class", "eval-in-train-mode", (EVALUATE, "")),
    ("class", "eval-in-train-mode", ("self.drop(F", "F.dropout(F")),
    ("class", "train-in-eval-mode", ("    model.train()\n", "")),
    ("class", "input-mismatch", ("X[2400:]", "raw[2400:].float()")),
    ("class", "input-mismatch", ("X[2400:]", "raw[2400:] / 255")),
    ("class", "test-on-train", ("in test", "in train")),
    ("class", "diverged", ("lr=0.01", "lr=3")),
    ("class", "at-chance", ("lr=0.01", "lr=1e-7")),
    ("class", "identical-units", ("optimiser =", "[nn.init.zeros_(p) for p in model.parameters()]\noptimiser =")),
    ("class", "lost-class", ("model(x), y)\n", "model(x), y, ignore_index=4)\n")),
    ("sequential", "softmax-twice", ("32, 10))", "32, 10), nn.Softmax(1))")),
    ("sequential", "stacked-linear", (" nn.ReLU(),", "")),
    ("sequential", "eval-in-train-mode", ("model.eval()", ""), ("nn.BatchNorm1d(32)", "nn.Dropout()")),
    ("sequential", "no-zero-grad", ("; optimiser.zero_grad()", "")),
    ("sequential", "diverged", ("lr=0.05", "lr=1e30")),
    ("sequential", "dead-units", ("criterion, opt", "model[1].bias.data -= 9\ncriterion, opt")),
    (
        "sequential",
        "vanishing-gradients",
        (
            "nn.BatchNorm1d(32), nn.ReLU()",
            "*[m for _ in range(7) for m in (nn.Sigmoid(), nn.Linear(32, 32))], nn.Sigmoid()",
        ),
    ),
    (
        "by hand",
        None,
        (
            "    for p in (w1, b1, w2):\n        p.data -= 0.1 * p.grad\n        p.grad.zero_()",
            "    w1, b1, w2 = ((p - 0.1 * p.grad).detach().requires_grad_() for p in (w1, b1, w2))",
        ),
    ),
    (
        "class",
        None,
        (EVALUATE, ""),
        ("sum(F.nll_loss(model(x), y).item() for x, y in test)", "[model(x) for x, _ in test for _ in range(9)][0]"),
    ),
    (
        "class",
        None,
        ("        loss.backward()", "        loss.backward(); nn.utils.clip_grad_norm_(model.parameters(), 1)"),
        ("model(x), y)\n", "model(x.requires_grad_()), y)\n"),
    ),
    ("by hand", "no-zero-grad", ("p.grad.zero_()", "pass")),
    ("by hand", "no-update", ("p.data -= 0.1 * p.grad", "q = p - 0.1 * p.grad")),
    ("by hand", "stacked-linear", ("torch.tanh", "")),
    ("lstm", "squashed-scores", ("[:, -1])", "[:, -1]).tanh()")),
    ("tabular", "squashed-scores", ("BCELoss", "BCEWithLogitsLoss")),
    ("tabular", "input-mismatch", ("model(x[240:])", "model(50 + 20 * x[240:])")),
]


def source(name, *edits):
    text = SCRIPTS[name]
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return f"MNIST = {str(mnist.BUNDLED)!r}{DATA}{text}"

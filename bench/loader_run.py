"""A gentle training loop with forked workers: loader_run.py SECONDS.

It prints the peak memory of its largest worker, in KiB.
"""

import importlib
import resource
import sys
import time

torch = importlib.import_module("torch")  # another Python has it, so mypy must not look


def load(_: object) -> object:
    batch = torch.ones(8, 32)
    for _ in range(20):
        batch = batch * 1.0
    return batch


torch.set_num_threads(1)
model = torch.nn.Sequential(*(torch.nn.Linear(32, 32) for _ in range(4)))
optimizer = torch.optim.SGD(model.parameters(), lr=0.0)
end = time.monotonic() + float(sys.argv[1])
options = {"num_workers": 2, "multiprocessing_context": "fork", "collate_fn": load}
for batch in torch.utils.data.DataLoader(range(10**9), **options):
    model(batch).sum().backward()
    optimizer.step()
    time.sleep(0.02)
    if time.monotonic() > end:
        break
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)

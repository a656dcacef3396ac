"""Peak memory of `wordweft suggest` on a large pool of short texts, as a ratio to `wordweft predict`'s.

    python benchmarks/suggest_memory.py [--rows 1000000] [--count 100]

Each command is a fresh process, on the file of benchmarks/streaming.py.
"""

import argparse
import tempfile
from pathlib import Path

from streaming import TRAINING_FILE, measure, write_tickets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model, pool, out = (Path(folder, name) for name in ("model", "pool.csv", "out.csv"))
        measure("train", TRAINING_FILE, "--out", model)
        write_tickets(pool, options.rows)
        predicting = measure("predict", model, pool, "--out", out)[0]
        suggesting = measure("suggest", model, pool, "--out", out, f"--count={options.count}")[0]
        if len(out.read_bytes().splitlines()) != options.count + 1:
            raise SystemExit("`suggest` listed too few rows.")
    print(f"{options.rows:,} rows: predict {predicting:.0f} MB, suggest {suggesting:.0f} MB")
    print(f"Memory ratio: {suggesting / predicting:.2f}")


if __name__ == "__main__":
    main()

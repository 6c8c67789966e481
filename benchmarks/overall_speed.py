"""Time the UCR table from CSV to PDF beside autorank, and compare their tests.

Usage: python benchmarks/overall_speed.py results-ucr-128.csv
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from items_speed import measure
from scipy.stats import wilcoxon

AUTORANK = """
import sys, pandas as pd, autorank
means = pd.read_csv(sys.argv[1]).pivot_table("accuracy", "dataset_name", "classifier_name")
result = autorank.autorank(means.round(12), alpha=0.1, force_mode="nonparametric")
autorank.plot_stats(result).figure.savefig("diagram.pdf")
result.rankdf.assign(p=result.pvalue, cd=result.cd).to_csv("peer.csv")
"""
OPTIONS = "--metric accuracy --model classifier_name --by dataset_name --init iteration --out out"

if __name__ == "__main__":
    table = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        print("varsplit:", measure(["varsplit", "analyze", table, *OPTIONS.split()], folder))
        print("autorank:", measure([sys.executable, "-c", AUTORANK, table], folder))
        peer = pd.read_csv(f"{folder}/peer.csv", index_col=0)
        ranks, tests, pairs = (
            pd.read_csv(f"{folder}/out/overall{name}.csv") for name in ("", "_tests", "_contrasts")
        )
    means = pd.read_csv(table).pivot_table("accuracy", "dataset_name", "classifier_name")
    gaps = (means[pairs.model].to_numpy() - means[pairs.versus].to_numpy()).round(12)
    signed = [wilcoxon(gap, correction=True).pvalue for gap in gaps.T]
    print("mean ranks differ by", (ranks.set_index("model").mean_rank - peer.meanrank).abs().max())
    print("Friedman's p:", tests.p_value.item(), peer.p.iloc[0])
    print("critical difference:", tests.critical_difference.item(), peer.cd.iloc[0])
    print("signed-rank p differs from scipy's by", (pairs.p_value / signed - 1).abs().max())

"""The example's report: its pages, the words on page one, and the CPU time to draw it."""

import os
import subprocess
import time

import varsplit
from varsplit.report import drawing
from varsplit.results.contents import Contents


def text_of(pdf: bytes) -> list[str]:
    return subprocess.check_output(["pdftotext", "-", "-"], input=pdf).decode().split("\f")[:-1]


def main() -> None:
    metrics = ["f1", "precision", "recall", "tp", "fp", "fn"]
    fit = varsplit.analyze(
        varsplit.example_table(), metrics, target={"f1": 0.97}, shared_inits=False
    )
    os.environ["MC_CORES"] = "1"
    drawing.prepare()
    for appendix in (False, True):
        contents = Contents({**fit.about, "cover": {"appendix": appendix}}, fit.tables)
        start = time.process_time()
        pdf = drawing.report_pdf(contents)
        seconds = time.process_time() - start
        pages = text_of(pdf)
        words = len(pages[0].split())
        print(f"{appendix=}: {len(pages)} pages, {words} words on page one, {seconds:.1f} s of CPU")


if __name__ == "__main__":
    main()

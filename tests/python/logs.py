"""Made-up files in the layouts that training tools write."""

import csv
import json

import pandas as pd

MODELS = {"vit-small": 0.7, "resnet_50": 0.8}
SEEDS = (0, 1, 10)


def final(model, seed):
    return round(MODELS[model] + seed / 1000, 4)


def runs():
    return [(model, seed, final(model, seed)) for model in MODELS for seed in SEEDS]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def lightning(score, epochs=4):
    lines = ["epoch,lr-Adam,step,test_acc,train_loss_epoch,train_loss_step,val_acc"]
    for epoch in range(epochs):
        end = 100 * epoch + 99
        lines += [
            f",0.001,{end - 99},,,,",
            f"{epoch},,{end - 50},,,0.9{epoch},",
            f"{epoch},,{end},,,0.8{epoch},",
            f"{epoch},,{end},,,,{score - (epochs - 1 - epoch) / 100:.4f}",
            f"{epoch},,{end},,0.5{epoch},,",
        ]
    return "\n".join([*lines, f"{epochs},,{100 * epochs},{score - 0.05:.4f},,,\n"])


def write_logs(folder):
    """Write the files that the manual's recipes read. Each run's score is ``final``."""
    chart = {"Step": [0, 1, 2, 3]}
    for model, seed, score in runs():
        write(folder / f"lightning/{model}/version_{seed}/metrics.csv", lightning(score))
        results = {"epoch": 3.0, "eval_accuracy": score, "eval_loss": 0.4, "train_samples": 900}
        write(folder / f"hf/{model}/seed{seed}/all_results.json", json.dumps(results, indent=4))
        line = [0.1, None, score, None] if model == "vit-small" else [None, 0.2, 0.9, score]
        for end in ("", "__MIN", "__MAX"):
            chart[f"{model}-s{seed} - _step{end}"] = chart["Step"]
            chart[f"{model}-s{seed} - val/acc{end}"] = line
    pd.DataFrame(chart).to_csv(folder / "wandb_export.csv", index=False, quoting=csv.QUOTE_ALL)
    search = {"mean_fit_time": [0.1, 0.2], "params": [str({"kind": model}) for model in MODELS]}
    for part, shift in (("test", 0), ("train", 0.1)):
        for fold in SEEDS:
            search[f"split{fold}_{part}_score"] = [final(m, fold) + shift for m in MODELS]
        search[f"mean_{part}_score"] = [0.7, 0.8]
    pd.DataFrame(search).to_csv(folder / "cv_results.csv")
    tracked = [(f"{model}-s{seed}", "FINISHED", score) for model, seed, score in runs()]
    tracked += [("vit-small-s1", "FAILED", 0.31), ("resnet_50-s2", "KILLED", 0.42)]
    lines = [
        f"2026-01-0{at + 1} 10:00:00,1.2min,{at}e5f,{name},LOCAL,train.py,me,{status},0.01,{score}"
        for at, (name, status, score) in enumerate(tracked)
    ]
    header = "Start Time,Duration,Run ID,Name,Source Type,Source Name,User,Status,lr,acc"
    write(folder / "mlflow_runs.csv", "\n".join([header, *lines]))
    long = [
        {"model": model, "init": seed, "key": key, "value": value}
        for model, seed, score in runs()
        for key, value in (("acc", score), ("loss", 2 * score))
    ]
    pd.DataFrame(long).rename_axis("timestamp").to_csv(folder / "metrics_long.csv")

"""A callback that writes every trial's curve and parameters for `tensorboard --logdir runs`.

Needs tensorboardX. It runs where `fit` does, so a fleet needs no shared disk.
"""

import math
from pathlib import Path

import tunemq
from tensorboardX import SummaryWriter
from tensorboardX.summary import hparams


class TensorBoard(tunemq.Callback):
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.writers: dict[int, SummaryWriter] = {}

    def on_start(self, experiment: tunemq.Experiment) -> None:
        self.name = experiment.name

    def on_report(self, trial: tunemq.Trial, report: tunemq.Report) -> None:
        if trial.number not in self.writers:
            folder = self.folder / self.name / f"trial-{trial.number}"
            self.writers[trial.number] = SummaryWriter(str(folder), flush_secs=5)
        for name, value in report.metrics.items():
            self.writers[trial.number].add_scalar(name, value, round(report.step))

    def on_trial_end(self, trial: tunemq.Trial) -> None:
        if writer := self.writers.pop(trial.number, None):
            labels = {
                name: value if isinstance(value, (int, float)) else str(value)
                for name, value in trial.labels.items()
            }
            for summary in hparams(labels, trial.metrics):
                writer.file_writer.add_summary(summary)
            writer.close()


def decay(params: dict[str, float]) -> None:
    for step in range(1, 21):
        tunemq.report(step=step, loss=math.exp(-params["rate"] * step) + params["rate"] / 10)


if __name__ == "__main__":
    space = {"rate": tunemq.loguniform(0.01, 1)}
    tunemq.Tuner(decay, space, minimize="loss", trials=8, callbacks=[TensorBoard("runs")]).fit()

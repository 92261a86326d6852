"""PCA over an image's rows. Commands import this module to list its options, so it stays light."""

from eigcodec.transform import Coder, Option, Tables, Training, Transform


class LowRank(Transform):
    summary = "PCA over an image's rows: codes images of one width, up to a ceiling in quality"
    reaches_any_quality = False

    def __init__(self) -> None:
        self.options = {
            "components": Option(int, "How many principal components to keep."),
            "uncentred": Option(bool, "Do not subtract the mean row."),
            "per_channel": Option(bool, "Fit red, green and blue separately."),
        }

    def train(self, training: Training) -> Tables:
        from eigcodec_lowrank.coder import train

        return train(training.images, **training.options)

    def load(self, tables: Tables) -> Coder:
        from eigcodec_lowrank.coder import LowRankCoder

        return LowRankCoder(tables)


transform = LowRank()

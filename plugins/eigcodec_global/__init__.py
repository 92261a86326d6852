"""Whole-image PCA, or eigenfaces: a mean, a truncated basis and quantised coefficients."""

from eigcodec.transform import Coder, Option, Tables, Training, Transform


class Global(Transform):
    summary = "whole-image PCA (eigenfaces): tiny files of one size, up to a ceiling in quality"
    reaches_any_quality = False

    def __init__(self) -> None:
        self.options = {
            "components": Option(int, "How many principal components to keep."),
            "energy": Option(
                float, "Keep the components that hold this share of the variance, such as 0.95."
            ),
        }

    def train(self, training: Training) -> Tables:
        from eigcodec_global.training import train

        return train(training)

    def load(self, tables: Tables) -> Coder:
        from eigcodec_global.coder import GlobalCoder

        return GlobalCoder(tables)


transform = Global()

"""What a reader must know to weigh a comparison's figures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from eigcodec.format.basis import Basis
from eigcodec.report.comparison.selection import Entry, Sample
from eigcodec.report.comparison.verdict import counted, listed
from eigcodec.report.rivals import peak

_JPEG_SUFFIXES = (".jpg", ".jpeg", ".jfif")


@dataclass
class Remarks:
    warnings: list[str] = field(default_factory=list)
    """What may make the figures mislead, and what was left out."""
    notes: list[str] = field(default_factory=list)

    def on_unreadable(self, reasons: Sequence[str]) -> None:
        if reasons:
            self.warnings.append(
                f"Left out {counted(len(reasons), 'unreadable file')}: {listed(reasons, '; ')}."
            )

    def on_sources(self, entries: Sequence[Entry], samples: Sequence[Sample], unreadable: int) -> None:
        if len(samples) + unreadable < len(entries):
            self.notes.append(
                f"Tested on a random sample of {len(samples):,} of {len(entries):,} images "
                "(--sample sets how many)."
            )
        tested = {sample.name for sample in samples}
        if sizes := [
            it.source.stat().st_size for it in entries if it.name in tested and isinstance(it.source, Path)
        ]:
            self.notes.append(
                f"As they are now, the tested files average {sum(sizes) / len(sizes):,.0f} bytes."
            )
        if any(sample.name.lower().endswith(_JPEG_SUFFIXES) for sample in samples):
            self.notes.append(
                "Some sources are JPEG files. Their artefacts favour JPEG, and cost the others bytes."
            )

    def on_training_overlap(self, bases: Mapping[str, Basis], samples: Sequence[Sample]) -> None:
        for name, basis in bases.items():
            if seen := [it.name for it in samples if basis.was_trained_on(it.as_read.to_pixels())]:
                self.warnings.append(
                    f"The training set of {name} held {len(seen):,} of the "
                    f"{counted(len(samples), 'test image')} ({listed(seen)}), so expect larger files "
                    "on new images."
                )

    def on_modes(self, originals: Sequence[Sample], lossy: Sequence[Sample]) -> None:
        converted = Counter(
            original.picture.mode + ("" if original.picture.transparency is None else " with transparency")
            for original, form in zip(originals, lossy, strict=True)
            if original.picture.mode != form.picture.mode or original.picture.transparency is not None
        )
        if converted:
            self.notes.append(
                "The lossy codecs got 8-bit grey or RGB without alpha, which all of them hold. Converted: "
                f"{', '.join(f'{count:,} of mode {mode}' for mode, count in converted.items())}. "
                "The lossless table is of the images as they are."
            )
        if lossy[0].picture.mode == "I;16":
            bits = sorted({peak(sample.picture).bit_length() for sample in lossy})
            self.notes.append(
                f"PSNR and SSIM refer to each image's bit depth in use ({', '.join(map(str, bits))} bits). "
                "Only the rivals that hold 16-bit samples take part."
            )
        if reduced := [sample.name for sample in originals if sample.picture.depth_reduced]:
            self.warnings.append(
                f"Pillow reads only 8 of the bits of {listed(reduced)}, which the lossless table omits."
            )

    def on_refusal(self, codec: str, refusals: Mapping[str, str], consequence: str) -> None:
        image, reason = next(iter(refusals.items()))
        self.warnings.append(
            f"{codec} did not code {counted(len(refusals), 'image')}, so {consequence} ({image}: {reason})."
        )

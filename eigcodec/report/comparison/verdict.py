"""The findings in words."""

from collections.abc import Sequence

from eigcodec.report.comparison.results import LosslessStanding, Standing
from eigcodec.report.comparison.standings import smallest_sweep
from eigcodec.report.curves import psnr_range

_NAMES_LISTED = 5


def lossy_verdict(standings: Sequence[Standing], psnr: float, image_count: int) -> str | None:
    ours = next((it for it in standings if it.basis), None)
    rival = smallest_sweep([it for it in standings if not it.basis], psnr)
    if ours is None or rival is None:
        return None
    low, *_, high = psnr_range(psnr)
    if ours.size_ratio is None:
        return (
            f"There is no verdict from {low:g} to {high:g} dB, as the curves stop short: try a lower --psnr."
        )
    verdict = (
        f"At equal PSNR from {low:g} to {high:g} dB, the files of {ours.name} are {_change(ours.size_ratio)} "
        f"the smallest rival's ({rival.name} at {psnr:g} dB)"
    )
    for jpeg in standings:
        if jpeg.name == "JPEG" and jpeg.size_ratio and jpeg is not rival:
            verdict += f", and {_change(ours.size_ratio / jpeg.size_ratio)} JPEG's"
    return f"{verdict}.{_payback(ours, image_count)}{_untrained(standings)}"


def lossless_verdict(standings: Sequence[LosslessStanding], image_count: int) -> str | None:
    ours = next((it for it in standings if it.basis), None)
    if ours is None:
        return None
    if ours.size_ratio is None:
        return (
            f"The files of {ours.name} average {ours.bytes:,.0f} bytes; no rival holds these images exactly."
        )
    return (
        f"The files of {ours.name} are {_change(ours.size_ratio)} the smallest lossless rival's "
        f"({ours.rival}).{_payback(ours, image_count)}{_untrained(standings)}"
    )


def _change(ratio: float) -> str:
    percent = round(100 * (ratio - 1))
    if percent == 0:
        return "the same size as"
    return f"{abs(percent)}% {'larger' if percent > 0 else 'smaller'} than"


def _payback(ours: Standing | LosslessStanding, image_count: int) -> str:
    if not ours.basis or not ours.basis.bytes:
        return ""
    basis = f" That leaves out its basis of {ours.basis.bytes:,} bytes"
    if ours.break_even is None:
        return f"{basis}, which never pays for itself here."
    count = counted(ours.break_even, "image")
    return f"{basis}, which pays for itself after {count} (you gave {image_count:,})."


def _untrained(standings: Sequence[Standing | LosslessStanding]) -> str:
    """A trained basis has to be weighed against the one that costs nothing."""
    for standing in standings[1:]:
        if standing.basis and not standing.basis.bytes and standing.size_ratio:
            return f" With the built-in basis, files are {_change(standing.size_ratio)} the smallest rival's."
    return ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], separator: str = ", ") -> str:
    more = len(names) - _NAMES_LISTED
    return separator.join(names[:_NAMES_LISTED]) + (f" and {more:,} more" if more > 0 else "")

"""Search and recognition: `python -m benchmarks.search [accuracy] [packed] [speed] [--full]`."""

import argparse
import importlib.util
import re
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import corpus
from benchmarks.bases import scratch_store
from benchmarks.tables import duration, machine, print_table
from benchmarks.timing import median_seconds, one_thread, race
from eigcodec.collection.archive import Archive
from eigcodec.collection.packing import pack
from eigcodec.collection.search.evaluation import evaluate
from eigcodec.collection.search.index import index_archive, index_of
from eigcodec.collection.search.measures import make_metric
from eigcodec.collection.search.nearest import Neighbours
from eigcodec.collection.search.preparation import choose_preparation
from eigcodec.collection.search.projection import FIT_SAMPLE, Projection
from eigcodec.collection.search.settings import Settings
from eigcodec.format.basis import builtin_basis
from eigcodec.images.finding import Found, find_images
from eigcodec.images.reading import read_picture

MEMBERS = 1_000_000
TOP = 10
QUERIES = 20
BATCH = 2000
PACKED_PSNR = 32

OPTIONS: dict[str, dict[str, Any]] = {
    "none": {},
    "`--components 40`": {"components": 40},
    "`--measure euclidean`": {"measure": "euclidean"},
    "`--measure cosine`": {"measure": "cosine"},
    "`--measure whitened`": {"measure": "whitened"},
    "`--measure lsi --unit-length`": {"measure": "lsi", "unit_length": True},
    "`--measure cosine --drop 3`": {"measure": "cosine", "drop": 3},
    "`--crop 0.8`": {"crop": 0.8},
    "`--lighting equalise`": {"lighting": "equalise"},
    "`--lighting dog`": {"lighting": "dog"},
    "`--lighting dog --components 80 --measure cosine`": {
        "lighting": "dog",
        "components": 80,
        "measure": "cosine",
    },
}


def frontal_split(yale: Path) -> tuple[Found, Found]:
    """The images lit from within 12 degrees of the front, by the angles in their names, and the others."""
    frontal, others = Found([], []), Found([], [])
    for source in find_images(yale).sources:
        angles = [abs(int(angle)) for angle in re.findall(r"[AE]([+-]\d+)", source.path.name)]
        (frontal if angles and max(angles) <= 12 else others).sources.append(source)
    return frontal, others


def _given_split(name: str) -> tuple[Found, Found]:
    return find_images(corpus.folder(name, "train")), find_images(corpus.folder(name, "test"))


def _halves(name: str) -> list[tuple[Found, Found]]:
    sources = find_images(corpus.folder(name)).sources
    odd, even = Found(sources[::2], []), Found(sources[1::2], [])
    return [(odd, even), (even, odd)]


def accuracy_rows() -> Iterator[list[str]]:
    """From the original images, so these figures do not depend on the codec."""
    splits = [
        (find_images(corpus.folder("orl")), None),
        *(frontal_split(corpus.folder("yale", split)) for split in ("train", "test")),
        *map(_given_split, ("coil", "fashion")),
    ]
    for name, options in OPTIONS.items():
        yield [name, *(f"{evaluate(*split, **options).accuracy:.2%}" for split in splits)]


def packed_rows(folder: Path, full: bool) -> Iterator[list[object]]:
    cases: dict[str, tuple[list[tuple[Found, Found]], dict[str, Any]]] = {
        "orl, each half against the other": (_halves("orl"), {}),
        "yale/train, frontal light, `--lighting dog`": (
            [frontal_split(corpus.folder("yale", "train"))],
            {"lighting": "dog"},
        ),
        "fashion": ([_given_split("fashion")], {}),
    }
    if full:
        cases["fashion, each half against the other"] = (_halves("fashion"), {})
        cases["coil"] = ([_given_split("coil")], {})
    for name, (splits, options) in cases.items():
        from_originals: list[bool] = []
        from_archive: list[bool] = []
        for enrolled, tested in splits:
            path = folder / "packed.eiga"
            pack(enrolled, path, None if full else builtin_basis(), psnr=PACKED_PSNR, overwrite=True)
            index_archive(path, **options)
            with Archive(path) as archive:
                from_archive += [
                    archive.identify(query.path).label == query.label for query in tested.sources
                ]
            answers = evaluate(enrolled, tested, **options).answers
            from_originals += [answer.label == answer.query.label for answer in answers]
        before, after = np.mean(from_originals), np.mean(from_archive)
        yield [name, len(from_archive), f"{before:.2%}", f"{after:.2%}", f"{100 * (after - before):+.2f}"]


class Blends(Mapping[str, NDArray[np.uint8]]):
    """Any number of distinct 28x28 images, each a random mix of two of fashion's."""

    def __init__(self, split: str, count: int) -> None:
        self._images = np.array([read_picture(path).to_array() for path in corpus.files("fashion", split)])
        random = np.random.default_rng(0)
        self._pairs, self._shares = random.integers(len(self._images), size=(count, 2)), random.random(count)

    def __getitem__(self, name: str) -> NDArray[np.uint8]:
        (one, other), share = self._images[self._pairs[int(name)]], self._shares[int(name)]
        return (share * one + (1 - share) * other).astype(np.uint8)

    def __iter__(self) -> Iterator[str]:
        return map(str, range(len(self)))

    def __len__(self) -> int:
        return len(self._shares)


def _million(folder: Path, full: bool) -> tuple[Projection, NDArray[np.int8], Callable[[Any], list[float]]]:
    """An index, and what gives the distances of an image's nearest members. `full` packs a real archive."""
    members = Blends("train", MEMBERS)
    if full:
        pack(members, folder / "million.eiga", builtin_basis(), effort="fast", index=True)
        archive = Archive(folder / "million.eiga")
        index = index_of(archive)
        return index.projection, index.rows, lambda image: [m.distance for m in archive.search(image, TOP)]
    preparation = choose_preparation(Settings(), [read_picture(members["0"])])

    def vectors(start: int) -> list[NDArray[np.float32]]:
        numbers = range(start, min(start + FIT_SAMPLE, MEMBERS))
        return [preparation.vector(read_picture(members[str(number)])) for number in numbers]

    projection = Projection.fit(preparation, vectors(0))
    rows = np.concatenate([projection.rows(np.array(vectors(at))) for at in range(0, MEMBERS, FIT_SAMPLE)])
    neighbours = Neighbours(
        projection, rows, make_metric("euclidean", projection.spreads), np.ones(MEMBERS, bool)
    )

    def search(image: Any) -> list[float]:
        row = projection.rows(preparation.vector(read_picture(image))[None])
        return neighbours.nearest(projection.coefficients(row), TOP)[1].tolist()

    return projection, rows, search


def speed_rows(folder: Path, full: bool) -> Iterator[list[str]]:
    projection, rows, search = _million(folder, full)
    images = list(Blends("test", BATCH).values())
    jobs: dict[str, Callable[[], object]] = {
        "eigcodec": lambda: [search(image) for image in images[:QUERIES]]
    }
    if importlib.util.find_spec("faiss") is None:
        yield ["eigcodec", duration(race(jobs)["eigcodec"] / QUERIES), str(rows.shape[1])]
        yield ["FAISS", "not installed (faiss-cpu)", ""]
        return
    import faiss

    faiss.omp_set_num_threads(1)
    flat = faiss.IndexFlatL2(len(projection.spreads))
    for block in np.array_split(rows, 100):
        flat.add(projection.coefficients(block).astype(np.float32))
    vectors = np.array([projection.preparation.vector(read_picture(image)) for image in images])
    queries = projection.coefficients(projection.rows(vectors)).astype(np.float32)
    for image, query in zip(images[:QUERIES], queries, strict=False):
        np.testing.assert_allclose(search(image), np.sqrt(flat.search(query[None], TOP)[0][0]), rtol=1e-4)
    jobs["faiss"] = lambda: [flat.search(query[None], TOP) for query in queries[:QUERIES]]
    seconds = race(jobs, budget=6)
    together = median_seconds(lambda: flat.search(queries, TOP), rounds=1) / BATCH
    yield ["eigcodec, from the query's pixels", duration(seconds["eigcodec"] / QUERIES), str(rows.shape[1])]
    yield ["FAISS IndexFlatL2, a query at a time", duration(seconds["faiss"] / QUERIES), str(flat.code_size)]
    yield [f"FAISS IndexFlatL2, {BATCH:,} queries in one call", duration(together), str(flat.code_size)]


def leave_one_out_rows() -> Iterator[list[str]]:
    plain: dict[str, Any] = {"components": 40, "measure": "euclidean", "size": (92, 112)}
    for name, options in [("default", {}), ("plain eigenfaces at full size", plain)]:
        start = time.perf_counter()
        evaluate(corpus.folder("orl"), **options)
        yield [name, duration(time.perf_counter() - start)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["packed", "speed"], help="default: packed and speed")
    parser.add_argument(
        "--full", action="store_true", help="more sets, trained bases, and a real archive of a million"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {"accuracy", "packed", "speed"}:
        parser.error(f"no part is called {min(unknown)}")
    print(machine())
    with scratch_store() as folder, one_thread():
        if "accuracy" in arguments.parts:
            headings = ["Options", "orl", "yale/train", "yale/test", "coil", "fashion"]
            print_table("Identification from the originals", headings, accuracy_rows())
        if "packed" in arguments.parts:
            basis = "the basis that `pack` chooses" if arguments.full else "the built-in basis"
            print_table(
                f"Identification from an archive packed at {PACKED_PSNR} dB with {basis}",
                ["Set", "Queries", "From the originals", "From the archive", "Points"],
                packed_rows(folder, arguments.full),
            )
        if "speed" in arguments.parts:
            print_table(
                "Leave-one-out on orl's 400 faces, one thread", ["Pipeline", "Time"], leave_one_out_rows()
            )
            print_table(
                f"Exact top-{TOP} search among {MEMBERS:,} members, one thread",
                ["Index", "Time a query", "Bytes a member"],
                speed_rows(folder, arguments.full),
            )


if __name__ == "__main__":
    main()

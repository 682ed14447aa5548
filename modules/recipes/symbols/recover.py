"""Give stripped files their function names back, from the static archives of the same build."""

import argparse
import gc
import sys
from pathlib import Path

from debug_file import debug_file
from linked_image import LinkedImage
from matching import locate, recovered_symbols
from roots import Archives, debug_path, stripped_files


def recover(root: Path, archive_root: Path, out: Path) -> None:
    archives = Archives(archive_root)
    done = set()
    for path, file in stripped_files(root):
        build_id, archive = file.build_id(), archives.archive_of(path, file)
        if not build_id or not archive or build_id in done or debug_path(root, build_id).exists():
            continue
        done.add(build_id)
        image = LinkedImage(file)
        recovered = recovered_symbols(locate(image, archives.objects_of(image, archive)))
        symbols = [*recovered, *image.exports, *image.plt_symbols()]
        named = len(image.frames.keys() & {symbol.value for symbol in symbols})
        print(
            f"{path.relative_to(root)}: {len(recovered)} names from {archive.name}; "
            f"{named} of {len(image.frames)} unwind ranges start at a name",
            file=sys.stderr,
        )
        if recovered:
            target = debug_path(out, build_id)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(debug_file(file, symbols))


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=folder, help="holds the stripped files")
    parser.add_argument("archive_root", type=folder, help="holds the static archives")
    parser.add_argument("out", type=Path, help="gets usr/lib/debug/.build-id/XX/YYYY.debug")
    arguments = parser.parse_args()
    # Nearly all objects live until their library is done, so frequent collections only cost time.
    gc.set_threshold(1_000_000)
    arguments.out.mkdir(parents=True, exist_ok=True)
    recover(arguments.root, arguments.archive_root, arguments.out)


if __name__ == "__main__":
    main()

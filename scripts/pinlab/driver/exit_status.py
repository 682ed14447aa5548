"""Why a command failed, as far as its status and its last messages tell."""

import re
import signal

MISSING_LIBRARY = re.compile(r"It needs the shared library (\S+), which is not on the node")
_LOADER_LACKS = re.compile(r"error while loading shared libraries: (\S+): cannot open shared object file")
_VERSION_LACKS = re.compile(r"(\S+): version `(\S+)' not found")
_LAST_LINES = 5
_SIGNAL_CAUSES: dict[int, str] = {
    signal.SIGKILL: "The kernel sends that when memory runs out",
    signal.SIGPIPE: "What it wrote to had no reader left",
    signal.SIGABRT: "A failed assertion or abort() sends that",
}
_EMULATOR_LIMITS = {
    "x86_64": "An emulated processor is an AMD Zen 3: it has AVX2, FMA, BMI2, ADX, AES-NI, VAES and SHA, "
    "but no AVX-512, GFNI, VPCLMULQDQ, RDRAND or RDSEED. Build with -march=x86-64-v3 in place of "
    "-march=native, or use --backend native",
    "aarch64": "An emulated processor is an Arm Neoverse N1: it has Armv8.2 with LSE, CRC32, AES, PMULL, SHA-1, "
    "SHA-256 and dot products, but no SVE, SHA-512, SHA-3 or pointer authentication. Build with "
    "-mcpu=neoverse-n1 or an older one, or use --backend native on a processor that has them",
}


def _signal_sentences(number: int, backend: str, arch: str) -> list[str]:
    if number not in signal.Signals:
        return []
    found = signal.Signals(number)
    cause = (
        _EMULATOR_LIMITS[arch]
        if found == signal.SIGILL and backend != "native"
        else _SIGNAL_CAUSES.get(found)
    )
    return [f"That is a death by {found.name} ({signal.strsignal(found)})", *filter(None, [cause])]


def explain(status: int, backend: str, messages: str, arch: str) -> str:
    """Sentences to append to "failed (exit code N)", or nothing. `messages` end with the command's errors."""
    last = "\n".join(messages[-4000:].splitlines()[-_LAST_LINES:])
    sentences = _signal_sentences(status - 128, backend, arch)
    if status == 127 and (libraries := _LOADER_LACKS.findall(last)):
        sentences = [
            f"It needs the shared library {libraries[-1]}, which is not on the node",
            "Add a package with --package or to the node's `packages`; "
            "a library of your own needs --copy, and a run path or LD_LIBRARY_PATH",
        ]
    elif status == 1 and (versions := _VERSION_LACKS.findall(last)):
        library, version = versions[-1]
        sentences = [
            f"It was built for {version}, which is newer than the node's {library.rpartition('/')[2]}",
            "Build it with --source, or link it statically",
        ]
    return "".join(f". {sentence}" for sentence in sentences)

"""Makes the example PDFs again, and the README's picture: python configs/refresh.py"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pypdf
from PIL import Image

import clinval

PROJECT = Path(__file__).resolve().parents[1]
EXAMPLES = PROJECT / "reports" / "examples"

with tempfile.TemporaryDirectory() as scratch:
    for config in sorted((PROJECT / "configs").glob("*.yaml")):
        folder = clinval.run(config).write(Path(scratch, config.stem), "pdf")
        shutil.copy(folder / "report.pdf", EXAMPLES / f"{config.stem}.pdf")

    subprocess.run(["pdftoppm", "-r", "90", "-png", EXAMPLES / "binary.pdf", Path(scratch, "page")], check=True)
    texts = [page.extract_text() for page in pypdf.PdfReader(EXAMPLES / "binary.pdf").pages]
    pictures = sorted(Path(scratch).glob("page-*.png"))
    figures = next(number for number, text in enumerate(texts) if "Instability histograms" in text)
    left, right = Image.open(pictures[0]), Image.open(pictures[figures])
    both = Image.new("RGB", (2 * left.width + 6, left.height + 4), "grey")
    both.paste(left, (2, 2))
    both.paste(right, (left.width + 4, 2))
    both.quantize(64).save(PROJECT / "docs" / "report.png", optimize=True)

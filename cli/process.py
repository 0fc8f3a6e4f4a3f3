"""rig-process: from iris images to match decisions and accuracy reports."""

import typer

from cli import process_data, process_gallery, process_image, process_reproduce

app = typer.Typer(
    help="Compare, inspect, enrol, identify and evaluate iris images; reproduce the papers.",
    no_args_is_help=True,
    add_completion=False,
)
for command in (
    process_image.compare,
    process_image.inspect,
    process_gallery.enrol,
    process_gallery.unenrol,
    process_gallery.identify,
    process_data.evaluate,
    process_data.manifest,
    process_reproduce.reproduce,
):
    app.command()(command)

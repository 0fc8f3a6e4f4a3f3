"""open-iris's half of `benchmarks.peers`, which runs this file in open-iris's own environment.

Its segmentation model is not on PyPI, so it is handed the true boundaries and does less than we do.
Arguments: files of views. Prints JSON: CPU seconds a step.
"""

import json
import sys
import time

import iris
import numpy as np

COMPARISONS = 300


def encode(views):
    normalize, filters, encoder = (
        iris.LinearNormalization(),
        iris.ConvFilterBank(),
        iris.IrisEncoder(),
    )
    templates, seconds = [], []
    for image, mask, pupil, limbus in zip(*(views[k] for k in views.files), strict=True):
        height, width = image.shape
        frame = np.array([[0, 0], [width, 0], [width, height], [0, height]])
        inputs = (
            iris.IRImage(img_data=image, eye_side="left"),
            iris.NoiseMask(mask=~mask),
            iris.GeometryPolygons(pupil_array=pupil, iris_array=limbus, eyeball_array=frame),
            iris.EyeOrientation(angle=0.0),
        )
        start = time.process_time()
        templates.append(encoder.run(filters.run(normalize.run(*inputs))))
        seconds.append(time.process_time() - start)
    return templates, float(np.median(seconds))


def main():
    figures = {"version": iris.__version__, "encode_s": []}
    for path in sys.argv[1:]:
        with np.load(path) as views:
            templates, seconds = encode(views)
        figures["encode_s"].append(seconds)
    matcher = iris.SimpleHammingDistanceMatcher(rotation_shift=15)
    start = time.process_time()
    for index in range(COMPARISONS):
        matcher.run(templates[0], templates[index % len(templates)])
    figures["compare_s"] = (time.process_time() - start) / COMPARISONS
    figures["bits"] = sum(code.size for code in templates[0].iris_codes)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()

"""Measuring the contrast of every text that matplotlib draws, against the pixels beneath it."""

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_hex


def _luminance(rgb):
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722] + 0.05


def watch():
    """A dict that from now on gains each text whose contrast is below 4.5, with its colours."""
    faint, seen, draw_text = {}, set(), RendererAgg.draw_text

    def measure(renderer, gc, x, y, text, font, angle, *rest, **options):
        if (key := (x, y, text, gc.get_rgb())) in seen:
            return draw_text(renderer, gc, x, y, text, font, angle, *rest, **options)
        seen.add(key)
        width, height, _ = renderer.get_text_width_height_descent(text, font, False)
        across, down = int(width + height), int(2 * height + (width if angle else 0))
        top, left = max(int(y) - down, 0), max(int(x) - across, 0)
        pixels = np.asarray(renderer.buffer_rgba())[top : int(y) + down, left : int(x) + across]
        before = pixels.copy()
        draw_text(renderer, gc, x, y, text, font, angle, *rest, **options)
        covered = before[(pixels.view("u4") != before.view("u4"))[..., 0]]
        if len(covered):
            ground, (*colour, opacity) = np.median(covered, axis=0)[:3] / 255, gc.get_rgb()
            ink = opacity * np.array(colour) + (1 - opacity) * ground
            dark, light = sorted(map(_luminance, (ink, ground)))
            if light / dark < 4.5:
                faint[text] = f"{to_hex(ink)} on {to_hex(ground)}: {light / dark:.2f}"

    RendererAgg.draw_text = measure
    return faint

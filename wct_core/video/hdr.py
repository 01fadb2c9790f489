"""From HDR to SDR, as FFmpeg's `zscale` and `tonemap=hable` do it together. PyAV's FFmpeg has no `zscale`."""

import numpy as np
import torch
from torch import Tensor

PQ, HLG = 16, 18  # FFmpeg's numbers for the curves
PEAK = 10.0  # in units of 100 cd/m2; phones record for this, and what is brighter is clipped
LUMINANCE = torch.tensor([0.2627, 0.6780, 0.0593])
TO_REC_709 = {  # by FFmpeg's numbers for the primaries
    1: torch.eye(3),
    9: torch.tensor([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]),
    12: torch.tensor([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),
}
ROWS = 64  # at a time, which stay in cache


def tone_mapped(signal: np.ndarray, primaries: int, curve: int) -> np.ndarray:
    """From uint16 RGB [H, W, 3] to uint8 in Rec. 709. Primaries that are not stated are Rec. 2020's."""
    table, matrix = _light(torch.linspace(0, 1, 1 << 16), curve), TO_REC_709.get(primaries, TO_REC_709[9])
    result = np.empty(signal.shape, np.uint8)
    for top in range(0, len(signal), ROWS):
        light = table[torch.from_numpy(signal[top : top + ROWS].astype(np.int32))]
        if curve == HLG:  # which holds the scene's light, and leaves the contrast to the screen
            light *= PEAK * (light @ LUMINANCE)[..., None] ** 0.2
        light = light @ matrix.T
        brightest = light.amax(-1, keepdim=True).clamp_(min=1e-4)
        light *= _filmic(brightest) / (brightest * _filmic(torch.tensor(PEAK)))
        result[top : top + ROWS] = light.clamp_(0, 1).pow_(1 / 2.4).mul_(255).round_().byte().numpy()
    return result


def _light(signal: Tensor, curve: int) -> Tensor:
    """ITU-R BT.2100."""
    if curve == HLG:
        return torch.where(signal < 0.5, signal**2 / 3, (((signal - 0.55991073) / 0.17883277).exp() + 0.28466892) / 12)
    root = signal ** (1 / 78.84375)
    return 100 * ((root - 0.8359375).clamp(min=0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


def _filmic(light: Tensor) -> Tensor:
    """John Hable's curve."""
    return (light * (0.15 * light + 0.05) + 0.004) / (light * (0.15 * light + 0.5) + 0.06) - 1 / 15

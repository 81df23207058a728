"""What the cases' formulas may call. SentryWard traces them, so they use only its operators."""

import torch


def e4m3(codes):
    return codes.float()


def ue8m0(codes):
    return torch.exp2(codes.float() - 127)


def e2m1(pairs):
    codes = torch.stack([pairs & 15, pairs >> 4], dim=-1).reshape(pairs.shape[0], -1)
    exponent, mantissa = (codes >> 1 & 3).float(), (codes & 1).float()
    normal = (1 + mantissa / 2) * torch.exp2(exponent - 1)
    return (1 - 2 * (codes >> 3).float()) * torch.where(exponent == 0, mantissa / 2, normal)


def unswizzled(scales):
    """From a row for every 128 rows of swizzled_128x4, to rows x blocks."""
    tiles = scales.reshape(scales.shape[0], -1, 32, 4, 4)
    return tiles.permute(0, 3, 2, 1, 4).reshape(scales.shape[0] * 128, -1)


def scaled(values, scales):
    rows, blocks = values.shape[0], scales.shape[1]
    return (values.reshape(rows, blocks, -1) * scales.unsqueeze(-1)).reshape(rows, -1)

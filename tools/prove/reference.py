"""What the cases' formulas may call. SentryWard traces them, so they use only its operators."""

import torch


def e4m3(codes):
    return codes.float()


def ue8m0(codes):
    return torch.exp2(codes.float() - 127)


# SentryWard recognises these two decoders only in such forms.
def ue4m3(codes):
    exponent, mantissa = codes >> 3 & 15, (codes & 7).float()
    normal = torch.exp2(exponent.float() - 7) * (1 + mantissa / 8)
    return torch.where(exponent == 0, mantissa / 512, normal)


def e2m1(codes):
    magnitude = 6.0
    for code, value in enumerate([0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0]):
        magnitude = torch.where(codes & 7 == code, value, magnitude)
    return torch.where(codes & 8 != 0, -magnitude, magnitude)


def fp4_product(a, scale_a, b, scale_b, run):
    """By bytes, by blocks and then by runs of blocks, since SentryWard matches no other order."""

    def blocks(codes, scales):
        return e2m1(codes).reshape(*scales.shape, -1)

    def products(of_a, of_b):
        return blocks(of_a, scale_a).unsqueeze(1) * blocks(of_b, scale_b).unsqueeze(0)

    sums = (products(a & 15, b & 15) + products(a >> 4, b >> 4)).sum(-1)
    terms = sums * (scale_a.unsqueeze(1) * scale_b.unsqueeze(0))
    first, *others = (terms[..., i : i + run].sum(-1) for i in range(0, terms.shape[-1], run))
    return sum(others, first)


def unswizzled(scales):
    """From a row for every 128 rows of swizzled_128x4, to rows x blocks."""
    tiles = scales.reshape(scales.shape[0], -1, 32, 4, 4)
    return tiles.permute(0, 3, 2, 1, 4).reshape(scales.shape[0] * 128, -1)


def scaled(values, scales):
    rows, blocks = values.shape[0], scales.shape[1]
    return (values.reshape(rows, blocks, -1) * scales.unsqueeze(-1)).reshape(rows, -1)

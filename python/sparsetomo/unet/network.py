"""The network: three levels, two poolings, batch normalisation, and a skip from input to output."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sparsetomo._extras import import_extra

if TYPE_CHECKING:
    import torch
else:
    torch = import_extra("torch", "unet")

nn = torch.nn


def _make_convolution_block(in_channels: int, out_channels: int) -> torch.nn.Sequential:
    return nn.Sequential(
        *(
            layer
            for inputs in (in_channels, out_channels)
            for layer in (
                nn.Conv2d(inputs, out_channels, 3, padding=1, bias=False),
                nn.BatchNorm2d(out_channels),
                nn.ReLU(inplace=True),
            )
        )
    )


class UNet(torch.nn.Module):
    """Maps images (batch, real and imaginary part, ny, nx) to images of the same shape."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [_make_convolution_block(2, width), _make_convolution_block(width, 2 * width)]
        )
        self.bottom = _make_convolution_block(2 * width, 4 * width)
        self.widen = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, 2) for n in (2 * width, width))
        self.up = nn.ModuleList(_make_convolution_block(2 * n, n) for n in (2 * width, width))
        self.head = nn.Conv2d(width, 2, 1)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)  # Training then begins from the back-propagated image.
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        ny, nx = images.shape[2:]
        features = nn.functional.pad(images, (0, -nx % 4, 0, -ny % 4))
        features = features.contiguous(memory_format=torch.channels_last)
        skipped = []
        for level in self.down:
            skipped.append(level(features))
            features = nn.functional.max_pool2d(skipped[-1], 2)
        features = self.bottom(features)
        for widen, level in zip(self.widen, self.up, strict=True):
            features = level(torch.cat([widen(features), skipped.pop()], 1))
        return images + self.head(features)[:, :, :ny, :nx]


@contextlib.contextmanager
def limit_threads(threads: int | None) -> Iterator[None]:
    """Limit PyTorch's threads within a block."""
    previous_count = torch.get_num_threads()
    torch.set_num_threads(threads or previous_count)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)

"""Check that a pretrained ResNet cannot tell feedline's DataLoader from PyTorch's.

    python data_loader_resnet.py PHOTOS

It exits with 1 if a prediction differs on the evaluation transform, or if the model's confidence on
the training transform differs by more than chance allows. It downloads timm's resnet18.a1_in1k.
"""

import argparse
import sys
from pathlib import Path

import PIL.Image
import timm
import torch
from data_loader_cases import Mapped, Photos

from feedline.torch import DataLoader, open_image

SIDES = (DataLoader, open_image), (torch.utils.data.DataLoader, PIL.Image.open)
MOST_DEVIATIONS = 4


@torch.inference_mode()
def chances(model, paths, transform):
    """Return each photograph's probabilities of the classes, for our loader and for PyTorch's."""
    loaders = [kind(Mapped(paths, Photos(opener, transform)), 50) for kind, opener in SIDES]
    if "not fused" in (report := loaders[0].explain()):
        sys.exit(f"The transform is not all fused, so this would prove little:\n{report}")
    return [torch.cat([model(images).softmax(1) for images in loader]) for loader in loaders]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("--draws", type=int, default=3, help="of each, for the training transform")
    arguments = parser.parse_args()
    paths = sorted(p for p in arguments.photos.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    settings = timm.data.resolve_model_data_config(model)
    torch.manual_seed(0)

    ours, theirs = chances(model, paths, timm.data.create_transform(**settings))
    classes, gap = theirs.argmax(1), (ours - theirs).abs().max()
    same = int((ours.argmax(1) == classes).sum())
    print(f"evaluation: {same} of {len(paths)} predictions agree, probabilities within {gap:.1e}")

    training = timm.data.create_transform(**settings, is_training=True, auto_augment="rand-m9")
    wanted = classes.repeat(arguments.draws)[:, None]
    ours, theirs = (p.gather(1, wanted) for p in chances(model, paths * arguments.draws, training))
    error = (ours - theirs).std() / len(wanted) ** 0.5
    print(
        f"training: the mean probability of that class is {ours.mean():.3f}, "
        f"and {theirs.mean():.3f} with PyTorch's loader; the standard error is {error:.3f}"
    )
    return int(same < len(paths) or (ours - theirs).mean().abs() > MOST_DEVIATIONS * error)


if __name__ == "__main__":
    sys.exit(main())

"""Pictures made on the spot, and a look at those that a model was sent."""

import base64
import random
from io import BytesIO

from PIL import Image

from tests.harness.scripted.pictures import images_in


def saved(image, kind="PNG", **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def plain(colour="red", size=(64, 48), kind="PNG", **options):
    return saved(Image.new("RGB", size, colour), kind, **options)


def noise(size, mode="RGB", seed=0):
    return Image.frombytes(mode, size, random.Random(seed).randbytes(size[0] * size[1] * len(mode)))


def encoded(data):
    return base64.b64encode(data).decode()


def opened(data):
    return Image.open(BytesIO(data))


def sent(prompt):
    return [base64.b64decode(image["source"]["data"]) for image in images_in(prompt.messages)]

"""A program for each of the commonest operators. The manual's tests run them."""

ON_PICTURES = {
    "resize": "fn.resize(images, size=(80, 200))",
    "random_resized_crop": "fn.random_resized_crop(images, size=128, random_area=(0.2, 0.5))",
    "resize_crop_mirror": "fn.resize_crop_mirror(images, resize_shorter=112, crop=96, mirror=1)",
    "crop": "fn.crop(images, crop=(96, 128), crop_pos_x=1, crop_pos_y=0)",
    "slice": 'fn.slice(images, rel_start=(0.3, 0), rel_shape=(0.7, 0.6), axis_names="HW")',
    "flip": "fn.flip(images, horizontal=1)",
    "rotate": "fn.rotate(images, angle=20, fill_value=0, keep_size=True)",
    "warp_affine": "fn.warp_affine(images, matrix=[1, 0.3, -20, 0, 1, 0], fill_value=0)",
    "paste": "fn.paste(images, ratio=1.3, fill_value=128, paste_x=0, paste_y=1)",
    "pad": 'fn.pad(images, axis_names="HW", align=128)',
    "erase": 'fn.erase(images, anchor=(40, 60), shape=(60, 90), axis_names="HW")',
    "grid_mask": "fn.grid_mask(images, tile=40, ratio=0.4)",
    "water": "fn.water(images, ampl_x=4, ampl_y=4, freq_x=0.1, freq_y=0.1)",
    "sphere": "fn.sphere(images)",
    "transpose": "fn.transpose(images, perm=(1, 0, 2), transpose_layout=False)",
    "brightness_contrast": "fn.brightness_contrast(images, brightness=0.8, contrast=1.6)",
    "color_twist": "fn.color_twist(images, hue=40, saturation=1.4, brightness=1.1)",
    "hsv": "fn.hsv(images, hue=150)",
    "saturation": "fn.saturation(images, saturation=0.3)",
    "color_space_conversion": (
        "fn.color_space_conversion(images, image_type=types.RGB, output_type=types.GRAY)"
    ),
    "equalize": "fn.equalize(images)",
    "gaussian_blur": "fn.gaussian_blur(images, sigma=2.5)",
    "jpeg_compression_distortion": "fn.jpeg_compression_distortion(images, quality=4)",
    "noise.gaussian": "fn.noise.gaussian(images, stddev=30)",
    "noise.salt_and_pepper": "fn.noise.salt_and_pepper(images, prob=0.08)",
}
"""These get a picture of their input and their output."""

OTHERS = {
    "readers.file": 'files, labels = fn.readers.file(file_root="images", random_shuffle=True)',
    "decoders.image": "grey = fn.decoders.image(files, output_type=types.GRAY)",
    "decoders.image_random_crop": "cut = fn.decoders.image_random_crop(files, num_attempts=100)",
    "peek_image_shape": "heights = fn.peek_image_shape(files)[0]",
    "crop_mirror_normalize": """\
inputs = fn.crop_mirror_normalize(  # float32, with the channels first
    images, crop=224, mirror=fn.random.coin_flip(), mean=(124, 116, 104), std=(58, 57, 57)
)""",
    "normalize": 'standard = fn.normalize(images, axis_names="HW")  # each channel by itself',
    "cast": "fractions = fn.cast(images, dtype=types.FLOAT) / 255",
    "reshape": 'pixels = fn.reshape(images, shape=(-1, 3), layout="NC")',
    "cat": 'pairs = fn.cat(images, fn.flip(images), axis_name="W")',
    "stack": 'clips = fn.stack(images, fn.flip(images), axis_name="F")',
    "one_hot": "targets = fn.one_hot(labels, num_classes=10)",
    "reductions.mean": 'colours = fn.reductions.mean(images, axis_names="HW")',
    "random.uniform": "turned = fn.rotate(images, angle=fn.random.uniform(range=(-15, 15)))",
    "random.coin_flip": "some = fn.flip(images, horizontal=fn.random.coin_flip(probability=0.5))",
    "random.normal": "noisy = images + fn.random.normal(images, stddev=5)",
    "audio_resample": "narrow = fn.audio_resample(audio, in_rate=16000, out_rate=8000)",
    "spectrogram": "power = fn.spectrogram(audio, nfft=512, window_length=400, window_step=160)",
    "mel_filter_bank": "mel = fn.mel_filter_bank(fn.spectrogram(audio), sample_rate=16000)",
    "to_decibels": "levels = fn.to_decibels(fn.spectrogram(audio), cutoff_db=-80)",
}


def example_of(name):
    """Return the lines of an operator's example, if it has one."""
    if name in ON_PICTURES:
        picture = f"![A scene, before and after](pictures/{name}.png)"
        return ["```python", f"after = {ON_PICTURES[name]}", "```", "", picture, ""]
    return ["```python", OTHERS[name], "```", ""] if name in OTHERS else []

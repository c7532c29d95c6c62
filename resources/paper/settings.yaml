# The settings behind the paper's numbers. Frozen: the ledger compares the config with this file.
centering: paper
generated:
  size: 32
  realizations: 64
  seed: 20250908
  seed_stride: 10000
  families: [blob, horizontal, edge, checker, gaussian, power_law]
  parameters:
    blob:
      center: [-0.45, 0.45]
      width: [0.18, 0.5]
    horizontal:
      frequency: [2, 6]
      mixing: [0.1, 0.4]
      modulation: 0.3
    edge:
      degrees: [30, 60]
      displacement: [-0.35, 0.35]
      width: [0.04, 0.18]
    checker:
      frequency: [2, 7]
      mixing: [0.15, 0.55]
    power_law:
      exponent: [1, 3]
photos:
  use: [raccoon, ascent]
  gray_weights: [0.2126, 0.7152, 0.0722]
  patch: 32
  images:
    raccoon:
      pixel_sha256: 9f16f4e284d28f4b8e0356171bc6543d2a0d24a0bd55dabebbd30e102aa8946c
      shape: [768, 1024, 3]
      columns: [128, 895]
      block: 6
    ascent:
      pixel_sha256: c7777d46c3f4e3119ddbec92ad28c09193202a7a4aab08622bc7e4b4a3ba88e6
      shape: [512, 512]
      columns: [0, 511]
      block: 4
affine:
  gains: [0.25, 0.5, 1, 2, 4]
  offsets: [-2, -0.5, 0, 0.5, 2]
noise:
  amplitudes: [0, 0.01, 0.03, 0.1, 0.3, 1]
  repetitions: 20
  seed: 20250909
  seed_stride: 1000
  tolerance: 1.0e-12
permutation: {repetitions: 20, seed: 20250910, seed_stride: 1000, patch_seed: 20250912, patch_seed_stride: 100,
  photo_seed: 20250911}
near_constant:
  exponents: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18]
  offset: 1
  threshold: 1.0e-06
derivative:
  steps: [0.001, 0.0001, 1.0e-05]
  seed: 20250913

# The test environment: real QGIS and CPU PyTorch. uavphen's own dependencies are in pyproject.toml.
name: uavphen
channels:
  - conda-forge
dependencies:
  - python=3.12
  - qgis=3.44
  - libopenblas  # the qgis program links to it, and PyTorch would otherwise bring MKL alone
  - pytorch-cpu
  - torchvision
  - pip

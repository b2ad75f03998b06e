# conda env create -f environment.yml && conda activate xlab && xlab serve
name: xlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - anywidget
  - filelock
  - h5py
  - ipykernel
  - ipywidgets
  - jupyterlab
  - lazy-loader
  - numba
  - numpy
  - pandas
  - plotly
  - pytorch-cpu
  - rich
  - safetensors
  - scipy
  - typer
  - voila
  - pip
  - pip:
      - -e .

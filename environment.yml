# conda env create -f environment.yml && conda activate xlab && xlab serve
name: xlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - anywidget>=0.9
  - filelock>=3.13
  - h5py>=3.11
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - numba>=0.61
  - numpy>=2
  - pandas>=2.2.2
  - plotly>=6
  - psutil>=6
  - pytorch-cpu>=2.13
  - rich>=13
  - safetensors>=0.4
  - scipy>=1.15
  - typer>=0.21.1
  - voila>=0.5.11,<0.6
  - pip
  - pip:
      - -e .

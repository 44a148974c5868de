"""Our training and decoding beside KerasHub, PyTorch, transformers and CTranslate2."""

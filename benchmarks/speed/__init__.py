"""Our training and decoding beside KerasHub, PyTorch and CTranslate2."""

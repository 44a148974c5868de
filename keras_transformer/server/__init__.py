"""The HTTP front door, which speaks DeepL's and LibreTranslate's APIs. None of it is public."""

from keras_transformer.server.keys import Keys
from keras_transformer.server.local import local_source
from keras_transformer.server.models import Source
from keras_transformer.server.preparing import export_of, is_exported
from keras_transformer.server.remote import RemoteSource
from keras_transformer.server.running import Server, bound_socket
from keras_transformer.server.service import Options

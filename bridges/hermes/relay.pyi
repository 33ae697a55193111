# For the type checker. Installing the plugin puts a copy of openarms/relay here.
from openarms.relay import client as client
from openarms.relay import hook as hook
from openarms.relay import paths as paths

"""Lets a command import the packages of the conversation's other skills.

They come last, and nothing in them runs unless it is imported: no .pth file, and no usercustomize.
"""

import os
import site
import sys
import sysconfig

site.ENABLE_USER_SITE = False
_layout = "nt" if os.name == "nt" else "posix_prefix"
for _environment in filter(None, os.environ.get("SKILLHOST_PYTHONS", "").split(os.pathsep)):
    sys.path.append(sysconfig.get_path("purelib", _layout, {"base": _environment}))

from .arrays import read_array as read_array
from .exports import EXPORT_SUFFIXES as EXPORT_SUFFIXES
from .exports import export as export
from .exports import write_table as write_table
from .readers import input_files as input_files
from .readers import load as load

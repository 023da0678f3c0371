from .records.formats import read_record as read_record
from .tables.loading import load_table as load_table

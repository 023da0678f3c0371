from .command import compare as compare
from .records.compare import ComparedRecords as ComparedRecords
from .request import CompareRequest as CompareRequest
from .tables.compare import TableComparison as TableComparison

"""miceforest at its defaults: GAPPY.npy CATEGORIES IMPUTATIONS ITERATIONS OUT.npy."""

import json
import sys
import time
import warnings

import miceforest
import numpy as np
import pandas as pd

warnings.simplefilter("ignore")
source, categories, imputations, iterations, target = sys.argv[1:]
table = pd.DataFrame(np.load(source)).add_prefix("c")
table = table.astype({f"c{at}": "category" for at in json.loads(categories)})
start = time.process_time()
kernel = miceforest.ImputationKernel(table, num_datasets=int(imputations), random_state=0)
kernel.mice(int(iterations), num_threads=1)
draws = [kernel.complete_data(at).to_numpy(float) for at in range(int(imputations))]
seconds = time.process_time() - start
np.save(target, draws)
print(json.dumps({"seconds": seconds}))

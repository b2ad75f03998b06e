"""What the lessons' tests share."""

import xlab


def nmse(method, count=200, **scenario):
    return xlab.sweep({0: method}, count=count, **{"far_paths": 0} | scenario).nmse_db(True)[0][0]

import cv2
import numpy as np
from vidrpca.detect.pictures import *

def change(picture, background, spread):
    r = picture - background
    s = np.abs(r[0]) / (8 + 0.05 * background[0] + 3 * spread[0]) + (np.abs(r[1]) + np.abs(r[2])) / (6 + 3 * spread[1])
    return cv2.GaussianBlur(s, (5, 5), 0)

def find(picture, background, spread):
    s = change(picture, background, spread)
    m = (s > 1).view(np.uint8)
    n, lab = cv2.connectedComponents(m)
    keep = np.bincount(lab[s > 2], minlength=n) > 3
    keep[0] = 0
    return cv2.morphologyEx(keep.view(np.uint8)[lab], cv2.MORPH_CLOSE, disc(2))

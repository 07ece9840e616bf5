import numpy as np
from support.fragments import Batch, integers, kinds

batch = Batch()
HEIGHT, WIDTH, CHANNELS, FILTERS = 7, 9, 32, 16
TILES = """
    using Map = ConvTile<Mat, half, 2 * 7 * 9 * 16, Layout::NC1HWC0, ConvTileShape<1, 2, 7, 9, 16>>;
    ConvTile<Mat, half, 12 * 256, Layout::FRACTAL_Z, ConvTileShape<12, 1, 16, 16>> filter;
    Map map; TASSIGN(map, 0); TASSIGN(filter, 0x8000);
    const uint8_t margins[] = {1, 2, 1, 0};
    map.SetFmapH(7); map.SetFmapW(9); map.SetChannelSize(32); map.SetPadListArray(margins); map.SetPadValue(2);
    map.SetFilterH(2); map.SetFilterW(3); map.SetStrideH(2); map.SetDilationW(2);
    auto left = at<TileLeft<half, 32, 192>>(0);
"""
BLOCKED_FILTER = "dense<half, Layout::FRACTAL_Z>(b, 1, 12, 1, 16, 16)"
PLAIN_FILTER = "dense<half, Layout::NCHW>(b, 1, 16, 32, 2, 3)"


@batch.each(
    TILES
    + """auto map_view = dense<half, Layout::$layout>(a, $shape); auto filter_view = $filter;
    TLOAD(map, map_view); TLOAD(filter, filter_view); settle();
    constexpr auto mode = SetFmatrixMode::FMATRIX_$mode;
    SETFMATRIX<Map, mode>(map); SET_IMG2COL_RPT<Map, mode>(map); SET_IMG2COL_PADDING<Map, mode>(map);
    auto right = at<TileRight<half, 192, 16>>(0); auto sum = at<TileAcc<float, 32, 16>>(0);
    TIMG2COL<decltype(left), Map, mode>(left, map); TEXTRACT(right, filter, 0, 0); settle();
    TMATMUL(sum, left, right); store(out, sum);""",
    {"layout": "NC1HWC0", "mode": "A_MANUAL", "shape": "1, 2, 7, 9, 16", "filter": BLOCKED_FILTER},
    {"layout": "NC1HWC0", "mode": "B_AUTO", "shape": "1, 2, 7, 9, 16", "filter": BLOCKED_FILTER},
    {"layout": "NHWC", "mode": "A_AUTO", "shape": "1, 1, 7, 9, 32", "filter": PLAIN_FILTER, "only": "a5"},
    {"layout": "NCHW", "mode": "B_MANUAL", "shape": "1, 1, 32, 7, 9", "filter": PLAIN_FILTER, "only": "a5"},
    cores="cube",
)
def test_a_padded_strided_dilated_convolution(case):
    image, weights = integers("half", CHANNELS, HEIGHT, WIDTH), integers("half", FILTERS, CHANNELS, 2, 3)
    padded = np.pad(image.astype(float), ((0, 0), (1, 0), (1, 2)), constant_values=2)
    expected = [np.tensordot(weights, padded[:, 2 * y : 2 * y + 2, x : x + 5 : 2], 3) for y, x in np.ndindex(4, 8)]
    stored_image = {
        "NCHW": image,
        "NHWC": image.transpose(1, 2, 0),
        "NC1HWC0": image.reshape(2, 16, HEIGHT, WIDTH).transpose(0, 2, 3, 1),
    }[case.layout]
    if case.filter == BLOCKED_FILTER:
        weights = weights.reshape(FILTERS, 2, 16, 2, 3).transpose(1, 3, 4, 0, 2)
    out = case.run(np.zeros((32, FILTERS), np.float32), stored_image.copy(), weights.copy())
    np.testing.assert_array_equal(out, expected)


@batch.each(TILES + "TIMG2COL(left, map);", cores="cube")
def test_unfolding_without_setting_the_map_is_reported(case):
    assert kinds(case.check(np.zeros(1))) == {"invalid-argument"}

"""A sound use of each form of each instruction: its generations, the op, and the call that it must become.

In a call, `_` stands for any one argument.
"""

F, H, W, S, B = "8x64xf32", "16x64xf16", "8x64xi32", "16x64xi16", "8x64xui8"
COLUMN, ROW, MASK = "8x1xf32/DN", "1x64xf32", "8x32xui8/8x8"
BOTH, A3, A5 = "a3 a5", "a3", "a5"
HIGH = "precisionType=high_precision"


def _each(names, operands, arguments, archs=BOTH):
    return [(archs, f"{name} {operands}", f"{name.upper()}({arguments})") for name in names.split()]


# These work on UB alone, so a kernel can load their sources and store their results.
VECTOR = [
    *_each("tabs tneg trelu texp tlog tsqrt trsqrt trecip", f"src,dst={F}", "dst, src"),
    *_each("tnot", f"src,dst={S}", "dst, src"),
    *_each("tadd tsub tmul tdiv tmax tmin tfmod", f"src0,src1,dst={F}", "dst, src0, src1"),
    *_each("tand tor tshl tshr", f"src0,src1,dst={S}", "dst, src0, src1"),
    *_each("trem tprelu", f"src0,src1,dst={F}", "dst, src0, src1, scratch"),
    *_each("txor", f"src0,src1,dst={S}/?x?", "dst, src0, src1, scratch"),
    *_each("tadds tsubs tmuls tdivs tmaxs tmins tlrelu tfmods taxpy", f"src,dst={F} scalar=2:f32", "dst, src, _"),
    *_each("tands tors tshls tshrs tdivs", f"src,dst={S} scalar=2:i16", "dst, src, _"),
    *_each("txors", f"src,dst={S} scalar=2:i16", "dst, src, _, scratch"),
    *_each("trems tpows", f"src,dst={F} scalar=2:f32", "dst, src, _, scratch"),
    (BOTH, f"tpow base,exp,dst={F}", "TPOW(dst, base, _, scratch)"),
    (BOTH, f"tpow base,exp,dst={W}", "TPOW(dst, base, _, dst)"),
    (BOTH, f"tdivs dividend=2:f32 src,dst={F}", "TDIVS(dst, _, src)"),
    (A5, f"tdivs src,dst={F} scalar=2:f32 {HIGH}", "TDIVS<DivAlgorithm::HIGH_PRECISION>(dst, src, _)"),
    (A5, f"texp src,dst={F} {HIGH}", "TEXP<ExpAlgorithm::HIGH_PRECISION>(dst, src)"),
    (BOTH, f"trsqrt src,dst={F} {HIGH}", "TRSQRT<RsqrtAlgorithm::HIGH_PRECISION>(dst, src, scratch)"),
    (A3, f"taddc src0,src1,src2,dst={F}", "TADD(dst, src0, src1); pipe_barrier(PIPE_V); TADD(dst, dst, src2)"),
    (A5, f"tsubc src0,src1,src2,dst={F}", "TSUB(dst, src0, src1); TADD(dst, dst, src2)"),
    (A5, f"taddsc src0,src1,dst={F} scalar=2:f32", "TADDS(dst, src0, _); TADD(dst, dst, src1)"),
    (A3, f"tsubsc src0,src1,dst={F} scalar=2:f32", "TSUBS(dst, src0, _); pipe_barrier(PIPE_V); TADD(dst, dst, src1)"),
    (A3, f"taddrelu src0,src1,dst={F}", "TADD(dst, src0, src1); pipe_barrier(PIPE_V); TMAXS(dst, dst, 0)"),
    (BOTH, f"tcmp src0,src1={F} dst={MASK} cmpMode=lt", "TCMP(dst, src0, src1, CmpMode::LT)"),
    (BOTH, f"tcmps src={F} scalar=1:f32 dst={MASK}", "TCMPS(dst, src, _, CmpMode::EQ)"),
    (BOTH, f"tsel mask={MASK} src0,src1,dst={F}", "TSEL(dst, mask, src0, src1, scratch)"),
    (BOTH, f"tsels mask={MASK} src,dst={F} scalar=1:f32", "TSELS(dst, mask, src, scratch, _)"),
    *_each("trowexpand", f"src={COLUMN} dst={F}", "dst, src"),
    *_each("tcolexpand", f"src={ROW} dst={F}", "dst, src"),
    *(
        example
        for name in ("add", "sub", "mul", "div", "max", "min", "expdif")
        for example in _each(f"trowexpand{name}", f"src0,dst={F} src1={COLUMN}", "dst, src0, src1")
        + _each(f"tcolexpand{name}", f"src0,dst={F} src1={ROW}", "dst, src0, src1")
    ),
    *_each("trowexpandmul", f"src0,dst,tmp={F} src1={COLUMN}", "dst, src0, src1, tmp"),
    *_each("trowexpandadd", f"src0,dst={F} src1=8x8xf32", "dst, src0, src1"),
    *_each("trowsum trowmax trowmin trowprod", f"src=8x256xf32 dst={COLUMN}", "dst, src, scratch"),
    *_each("trowsum", f"src={W} dst=8x1xi32/DN", "dst, src, scratch"),
    *_each("trowargmax trowargmin", "src=8x256xf32 dst=8x1xui32/DN", "dst, src, scratch"),
    *_each("trowargmax", "src=8x8xf32 dst=8x1xui32/DN", "dst, src, scratch"),
    *_each("tcolsum tcolmax tcolmin tcolprod", f"src={F} dst={ROW}", "dst, src"),
    *_each("tcolsum", f"src={F} dst={ROW} isBinary=true", "dst, src, scratch, true"),
    *_each("tcolargmax tcolargmin", f"src={F} dst=1x64xi32", "dst, src, scratch"),
    *_each("tpartadd tpartmul tpartmax tpartmin", f"src0,dst={F} src1={F}/4x64", "dst, src0, src1"),
    *_each(
        "tpartargmax tpartargmin",
        f"src0,src1,dst={F} src0Idx,src1Idx,dstIdx={W}",
        "dst, src0, src1, dstIdx, src0Idx, src1Idx",
    ),
    *_each("texpands", f"scalar=1:f32 dst={F}", "dst, _"),
    (BOTH, "tci S=3:i32 dst=1x64xi32 descending=true", "TCI<_, int32_t, true>(dst, _)"),
    (BOTH, "tci S=3:i32 dst=1x64xi32 tmp=1x640xf32", "TCI<_, _, int32_t, false>(dst, _, tmp)"),
    (BOTH, f"ttri diagonal=0:i32 dst={F} upperOrLower=1", "TTRI<_, 1>(dst, _)"),
    (
        A5,
        f"trandom key0,key1,counter0,counter1,counter2,counter3=1:i32 dst={W} rounds=7",
        "TRANDOM<7>(dst, key, counter)",
    ),
    *_each("ttrans", f"src={H} dst=64x16xf16", "dst, src, scratch"),
    *_each("ttrans", f"src={F} dst=64x8xf32", "dst, src, scratch"),
    *_each("tconcat", f"src0,src1={F} dst=8x128xf32", "dst, src0, src1"),
    *_each("tconcat", f"src0,src1={F}/8x30 dst={F}/8x60", "dst, src0, src1"),
    (
        BOTH,
        f"tconcatidx src0,src1={F} src0Idx,src1Idx=8x8xi32 dst=8x128xf32/8x64",
        "TCONCAT(dst, src0, src1, src0Idx, src1Idx)",
    ),
    (BOTH, f"tfillpad src={B}/6x50 dst={B}/pad=1", "TFILLPAD(dst, src)"),
    (BOTH, f"tfillpad src={F} dst=16x128xf32/pad=3", "TFILLPAD<TFillPadMode::Expand>(dst, src)"),
    (BOTH, f"tfillpad src+dst={F}/6x50/pad=2", "TFILLPAD<TFillPadMode::InPlace>(src, _)"),
    (BOTH, f"tcvt src={F} dst=8x64xf16", "TCVT(dst, src, RoundMode::CAST_RINT, SaturationMode::OFF)"),
    (
        BOTH,
        f"tcvt src={F} dst={W} rmode=FLOOR sat_mode=ON",
        "TCVT(dst, src, RoundMode::CAST_FLOOR, SaturationMode::ON)",
    ),
    (A3, "tcvt src=8x80xf32/?x? dst=8x80xi16/?x?", "TCVT(dst, src, scratch, _, SaturationMode::OFF)"),
    (A3, f"tcvt src={H} dst=16x64xi8", "TCVT(dst, src, scratch, _, SaturationMode::OFF)"),
    (
        A3,
        f"tquant src={F} fp={COLUMN} dst=8x64xi8 quant_type=INT8_SYM",
        "TQUANT<QuantType::INT8_SYM, _, _, _, _>(dst, src, fp, scratch)",
    ),
    (
        A5,
        f"tquant src={F} fp,offset={COLUMN} dst={B} quant_type=INT8_ASYM",
        "TQUANT<QuantType::INT8_ASYM, _, _, _>(dst, src, fp, &offset)",
    ),
    *_each("tdequant", f"src=8x64xi8 scale,offset={COLUMN} dst={F}", "dst, src, scale, offset"),
    (
        A5,
        "tquant.mx src=16x64xf32 dst=16x64xi8 exp=1x32xui8 max=1x32xf32 scaling=1x64xf32/1x32 quant_type=MXFP8",
        "TQUANT<1, MxQuantAlg::OcpMxFp8E4M3>(dst, src, _, _, &scaling)",
    ),
    *_each("tgather", f"src,dst={F} indices,tmp={W}", "dst, src, indices, tmp"),
    *_each("tgather", f"src,dst={F} indices={W}", "dst, src, indices, scratch", A5),
    (BOTH, f"tgather src={F} dst=8x32xf32 maskPattern=P0101", "TGATHER<_, _, MaskPattern::P0101>(dst, src)"),
    (
        BOTH,
        f"tgather src={F} dst=4x64xf32 maskPattern=P1010 axis=col",
        "TGATHER<_, _, MaskPattern::P1010, GatherAxis::GATHER_COL>(dst, _)",
    ),
    *_each("tgatherb", f"src,dst={F} offsets=8x8xui32", "dst, src, offsets"),
    *_each("tscatter", f"src,dst={F} indexes={W}", "dst, src, indexes"),
    (
        BOTH,
        f"tscatter src=8x16xf32 dst={F} maskPattern=P0001",
        "TSCATTER<MaskPattern::P0001, ScatterAxis::SCATTER_ROW>(dst, src)",
    ),
    (BOTH, f"tscatter src,dst={F} maskPattern=P1111", "TSCATTER<MaskPattern::P1111, _>(dst, src)"),
    (
        BOTH,
        f"tscatter src=4x64xf32 dst={F} maskPattern=P0101 axis=col",
        "TSCATTER<_, ScatterAxis::SCATTER_COL>(dst, src)",
    ),
    *_each("tsort32", f"src={F} idx=8x64xui32 dst=8x128xf32", "dst, src, idx"),
    *_each("tsort32", f"src={F}/8x40 idx=8x64xui32/8x40 dst=8x128xf32/8x80", "dst, src, idx, scratch"),
    *_each("tmrgsort", "srcs,dst=1x256xf32 blockLen=64:i32", "dst, srcs, _"),
    (
        A5,
        "thistogram src=32x128xui16 idx=32x1xui8/DN dst=32x256xui32 isMSB=false",
        "THISTOGRAM<HistByte::BYTE_0>(dst, src, idx)",
    ),
    *_each("tmov", f"src,dst={F}", "dst, src"),
    (A5, f"tmov src,dst={COLUMN}", "TMOV(dst_rows, src_rows)"),
    *_each("textract", f"src={F} indexRow=4 indexCol=32 dst=4x32xf32", "dst, src, 4, 32"),
    *_each("tinsert", f"src=4x32xf32 indexRow=4 indexCol=8 dst={F}", "dst, src, 4, 8"),
    *_each("textract", f"src={F} indexRow=1 indexCol=3 dst=1x8xf32/1x1", "dst, src, 1, 3", A5),
    (BOTH, f"mgather mem=view:16x64xf32 idx=1x8xi32 dst={F} coalesce=row", "MGATHER<Coalesce::Row>(dst, _, idx)"),
    (
        BOTH,
        f"mgather mem=view:1x512xf32 idx={W} dst={F} coalesce=elem gatherOob=zero",
        "MGATHER<Coalesce::Elem, GatherOOB::Zero>(dst, _, idx)",
    ),
    (
        BOTH,
        f"mscatter src={F} idx=1x8xi32 mem=view:16x64xf32 coalesce=row scatterAtomicOp=add",
        "MSCATTER<Coalesce::Row, ScatterAtomicOp::Add, ScatterOOB::Undefined>(_, src, idx)",
    ),
    (BOTH, f"mscatter src={F} idx={W} mem=view:1x512xf32 coalesce=elem", "MSCATTER<Coalesce::Elem>(_, src, idx)"),
    (BOTH, f"mscatter src={F} idx={W} mem=view:1x512xf32", "MSCATTER<Coalesce::Elem>(_, src, idx)"),
    (BOTH, f"tsync events={F}", "pipe_barrier(PIPE_ALL)"),
]

FACTORS, ACC, VIEW = "lhs=left:16x64xf16 rhs=right:64x32xf16", "acc:16x32xf32", "view:16x32xf32"
ROW_FACTORS, ROW_ACC = "lhs=left:1x512xf16 rhs=right:512x32xf16", "acc:16x32xf32/1x32"
E8M0, RELU = "!pto.f8E8M0", "reluPreMode=normal_relu"
RIGHT_SCALED = f"rhs=right:64x32xf8E4M3FN rhs_scale=scaling:2x32x{E8M0}/NN/fractal=32"
SCALED = f"lhs=left:16x64xf8E4M3FN lhs_scale=scaling:16x2x{E8M0}/ZZ/fractal=32 {RIGHT_SCALED}"
ROW_SCALED = f"lhs=left:1x64xf8E4M3FN lhs_scale=scaling:1x2x{E8M0}/ZZ/fractal=32 {RIGHT_SCALED}"
BIAS, FP, CORNER = "bias=bias:1x32xf32", "fp=scaling:1x32xui64", "indexRow=0 indexCol=0"
MX_ARGUMENTS = "lhs, lhs_scale, rhs, rhs_scale"
STAGED = f"ping={F} group,group=view:8x64xf32 root=1"
OTHERS = [
    *_each("tload tprefetch", f"src=view:8x64xf32 dst={F}", "dst, _"),
    *_each("tstore", f"src={ACC} dst={VIEW}", "_, src"),
    (BOTH, f"tstore src={ACC} dst={VIEW} stPhase=final", "TSTORE<STPhase::Final>(_, src)"),
    (BOTH, f"tstore src={F} dst=view:8x64xf32 atomicType=atomic_add", "TSTORE<_, _, AtomicType::AtomicAdd>(_, src)"),
    (
        BOTH,
        f"tstore src={ACC} dst={VIEW} stPhase=partial {RELU}",
        "TSTORE<STPhase::Partial, _, _, AtomicType::AtomicNone, ReluPreMode::NormalRelu>(_, src)",
    ),
    (
        BOTH,
        f"tstore src={ACC} dst=view:16x32xi8 preQuantScalar=1:i64",
        "TSTORE<_, _, AtomicType::AtomicNone, ReluPreMode::NoRelu>(_, src, _)",
    ),
    (BOTH, f"tstore src={ACC} dst=view:16x32xi8 {FP}", "TSTORE_FP(_, src, fp)"),
    *_each("tmov", "src=mat:16x64xf16 dst=left:16x64xf16", "dst, src"),
    (BOTH, f"tmov src={ACC} dst=mat:16x32xf16 {RELU}", "TMOV<_, _, ReluPreMode::NormalRelu>(dst, src)"),
    (BOTH, f"tmov src={ACC} dst=mat:16x32xi8 {FP}", "TMOV_FP<_, _, _>(dst, src, fp)"),
    (BOTH, f"tmov src={ACC} dst=mat:16x32xi8 preQuantScalar=1:i64", "TMOV<_, _, ReluPreMode::NoRelu>(dst, src, _)"),
    (
        A5,
        f"tmov src={ACC} dst=16x32xi8 {FP} accToVecMode=single_mode_vec1",
        "TMOV<_, _, _, AccToVecMode::SingleModeVec1, ReluPreMode::NoRelu>(dst, src, fp)",
    ),
    *_each("tmov", "src=1x64xui8 dst=16x4xui8/ZZ/fractal=32 fp=1x96xui8", "dst, src, fp", A5),
    (A5, "tmov src=2x32xui8 dst=32x2xui8/ZZ/fractal=32 fp=1x96xui8 grpAxis=axis0", "TMOV<0>(dst, src, fp)"),
    *_each("textract", "src=mat:32x64xf16 indexRow=16 indexCol=0 dst=left:16x64xf16", "dst, src, 16, 0"),
    (BOTH, f"textract src={ACC} {CORNER} dst=mat:16x32xi8 {FP}", "TEXTRACT_FP<_, _, _>(dst, src, fp, 0, 0)"),
    (BOTH, f"tinsert src={ACC} {CORNER} dst=mat:32x32xi8 preQuantScalar=1:i64", "TINSERT<_, _, _>(dst, src, _, 0, 0)"),
    (
        A5,
        f"tinsert src=16x64xf16/NZ {CORNER} dst=mat:16x64xf16 tinsertMode=split2",
        "TINSERT<TInsertMode::SPLIT2>(dst, src, 0, 0)",
    ),
    (BOTH, "tfillpad src+dst=mat:16x64xf16/8x40/pad=1 padValue=zero", "TFILLPAD<_, PadValue::Zero>(src, src)"),
    *_each("tmatmul", f"{FACTORS} dst={ACC}", "dst, lhs, rhs"),
    (
        BOTH,
        f"tmatmul.acc {FACTORS} dst+acc_in={ACC} accPhase=final",
        "TMATMUL_ACC<AccPhase::Final>(dst, dst, lhs, rhs)",
    ),
    (BOTH, f"tmatmul.bias {FACTORS} {BIAS} dst={ACC}", "TMATMUL_BIAS(dst, lhs, rhs, bias)"),
    *_each("tgemv", f"{ROW_FACTORS} dst={ROW_ACC}", "dst, lhs, rhs"),
    (BOTH, f"tgemv.acc {ROW_FACTORS} dst+acc_in={ROW_ACC}", "TGEMV_ACC(dst, dst, lhs, rhs)"),
    (BOTH, f"tgemv.bias {ROW_FACTORS} {BIAS} dst={ROW_ACC}", "TGEMV_BIAS(dst, lhs, rhs, bias)"),
    (A5, f"tmatmul.mx {SCALED} dst={ACC}", f"TMATMUL_MX(dst, {MX_ARGUMENTS})"),
    (A5, f"tmatmul.mx.acc {SCALED} dst+acc_in={ACC}", f"TMATMUL_MX(dst, dst, {MX_ARGUMENTS})"),
    (A5, f"tmatmul.mx.bias {SCALED} {BIAS} dst={ACC}", f"TMATMUL_MX(dst, {MX_ARGUMENTS}, bias)"),
    (A5, f"tgemv.mx {ROW_SCALED} dst={ROW_ACC}", f"TGEMV_MX(dst, {MX_ARGUMENTS})"),
    (A5, f"tgemv.mx.acc {ROW_SCALED} dst+acc_in={ROW_ACC}", f"TGEMV_MX(dst, dst, {MX_ARGUMENTS})"),
    (A5, f"tgemv.mx.bias {ROW_SCALED} {BIAS} dst={ROW_ACC}", f"TGEMV_MX(dst, {MX_ARGUMENTS}, bias)"),
    (
        A5,
        f"tget_scale_addr src=left:16x64xf8E4M3FN dst=scaling:16x2x{E8M0}/ZZ/fractal=32",
        "TASSIGN(dst, GetScaleAddr(src.data()))",
    ),
    (
        BOTH,
        "mgather mem=view:1x1024xf16 idx=view:16x64xi32 scratch=view:16x64xf16 dst=mat:16x64xf16 coalesce=elem",
        "MGATHER<Coalesce::Elem>(dst, _, _, _)",
    ),
    (
        BOTH,
        "tmrgsort srcs,srcs,srcs=1x128xf32 dst=1x384xf32 exhausted=true",
        "TMRGSORT<_, _, _, _, _, true>(dst, executed, scratch, srcs, _, _)",
    ),
    (BOTH, f"tprint src={F} printFormat=width8_precision2", "TPRINT<PrintFormat::Width8_Precision2>(src)"),
    (BOTH, "syncall mode=hard core_type=mix", "SYNCALL<SyncCoreType::Mix>()"),
    (
        BOTH,
        "syncall gm_workspace=view:16xi32 used_cores=2:i32 mode=soft core_type=aiv_only",
        "SYNCALL<SyncAllMode::Soft, SyncCoreType::AIVOnly>(_, _)",
    ),
    (
        BOTH,
        f"comm.tput dst,src=view:8x64xf32 ping,pong={F} atomicType=atomic_add",
        "comm::TPUT<AtomicType::AtomicAdd>(_, _, ping, pong)",
    ),
    (BOTH, f"comm.tget dst,src=view:8x64xf32 ping={F}", "comm::TGET(_, _, ping)"),
    (BOTH, f"comm.tbroadcast src=view:8x64xf32 {STAGED}", "comm::TBROADCAST(group, _, ping)"),
    (BOTH, f"comm.tscatter src=view:16x64xf32 {STAGED} pong={F}", "comm::TSCATTER(group, _, ping, pong)"),
    (BOTH, f"comm.tgather dst=view:16x64xf32 {STAGED}", "comm::TGATHER(group, _, ping)"),
    (
        BOTH,
        f"comm.treduce dst=view:8x64xf32 acc={F} {STAGED} reduceOp=max",
        "comm::TREDUCE(group, _, acc, ping, comm::ReduceOp::Max)",
    ),
    (BOTH, "comm.tnotify signal=view:1xi32 value=1:i32 notifyOp=set", "comm::TNOTIFY(_, _, comm::NotifyOp::Set)"),
    (BOTH, "comm.twait signal=view:1xi32 value=1:i32 cmp=ge", "comm::TWAIT(_, _, comm::WaitCmp::GE)"),
]


def on(arch, examples):
    return [text for archs, text, _ in examples if arch in archs]

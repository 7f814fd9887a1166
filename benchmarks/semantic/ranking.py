"""How often a query puts the source of a retold text first."""

# ruff: noqa: E501

import re
from collections import Counter
from itertools import pairwise

import numpy as np
from opensearchpy.helpers import bulk

from benchmarks.semantic.shared import RETOLD_FOLDER, records, rows, scratch_index, signed
from es_dedup.methods.semantic.vectors import Embedded, unit
from es_dedup.text.normalise import normalise_text
from es_dedup.text.words import Segmenter

# The abstracts of the eight patents, retold by a model.
RETOLD = {
    "CN85100312A": "这是一种既能给高温烟气除尘、又能回收废热的设备。它把静电除尘与热管换热做成一体，用热管来收集灰尘，并靠来回移动的平板刷子在运行中不停扫灰，使除尘和热回收都保持高效。",
    "CN102025678A": "提出一种估计信道的办法以及相应的设备和相干检测系统：先把导频处的信道参数变到离散余弦域，滤波后再反变换回来，并由此推算数据符号位置的信道衰落。由于余弦变换能使能量聚集，估计效果得到改善。",
    "CN101945314B": "耳机里带有一块存储器，记录它自己的功能参数。播放设备接上耳机后会读出这些参数，并据此改变工作模式，因此一台播放器能适配各种性能的耳机，始终给出最好的声音。",
    "CN110083831A": "一种识别中文专有名称的技术：先用大量文本训练BERT，再用它给标注语料编码，最后交给双向GRU和条件随机场学习。字向量随上下文变化，能表达一字多义，识别更准，所需参数和训练时间也比微调少。",
    "app2010102412224": "高炉顶部料罐均压排气的新做法：在排气口接一根J形水封管，靠调节管内水位来完成均压和放散。排出去的是空气而不再是煤气，不污染环境，设备更简单，投资和运行费用也更低。",
    "app2018103922220": "用来判断血液灌流器是否漏气的装置：把灌流器装进充有加压气体的内袋，袋里或袋面放一张湿度指示卡。看一眼卡片和袋子，就能方便而准确地知道密封是否完好。",
    "app2018103932133": "一台把报废动力电池的电芯切成规整小块的机器。电池从料斗落下，先被破碎成长条薄片，再由传送带匀速送到刀具下面，推杆带动刀具把它们均匀切块，最后落入收集箱。",
    "app2018103932383": "利用两种液体之间的温度差来发电的系统，由螺杆压缩机、螺杆膨胀机、高低压缓冲罐和气液分离罐依次连成回路，分离出的液体带动发电机。它按卡诺循环工作，把废弃能源变成电，减少浪费和污染。",
}  # fmt: skip
OTHER_CLAIMS = "一种折叠自行车，包括车架、前后车轮和座管，其特征在于，车架中部设有带锁扣的铰链，折叠后两个车轮并排靠在一起。所述座管可以完全缩入车架，座垫下方装有便于拖行的把手。所述车轮的轮毂内藏有发电线圈，为前灯和尾灯供电。"


def retold(arguments, settings):
    """How often an abstract is first for its retelling: by `query`, and by either half alone."""
    path = RETOLD_FOLDER / f"{arguments.split or 'set_aside'}.tsv"
    sources, texts = zip(*rows(path), strict=True)
    stored = [record for path in arguments.corpora for record in records(path)]
    with scratch_index(arguments.url, settings) as index:
        index.add(stored)
        answers = list(index.query_many(texts, top=5, nearest=True))
        ranks = {"query": [[match.id for match in answer.ranked] for answer in answers]}
        ranks |= _by_bm25(index.client, f"{index.name}-bm25", stored, texts)
    own, others = (
        [unit(Embedded.unpack(each.payload).section_vectors) for each in signed(settings, side)[1]]
        for side in (texts, stored)
    )
    cosines = np.array([[(one @ other.T).max() for other in others] for one in own])
    ranks["vectors alone"] = [[stored[n]["id"] for n in np.argsort(-row)[:5]] for row in cosines]
    for name, found in ranks.items():
        first = sum(ids[:1] == [source] for source, ids in zip(sources, found, strict=True))
        among = sum(source in ids for source, ids in zip(sources, found, strict=True))
        print(f"{name}: first for {first} of {len(texts)}, among five for {among}")
    matched = sum(s in [m.id for m in a.matches] for s, a in zip(sources, answers, strict=True))
    print(f"the source reaches the threshold for {matched}")


def _by_bm25(client, name, stored, texts):
    """The server's own ranking of titles and texts, with each usual way to split Chinese."""
    splits = {
        "characters": lambda text: re.findall(r"[a-z0-9]+|\S", text),
        "pairs of characters": lambda text: map("".join, pairwise(text)),
        "jieba's words": Segmenter().words,
    }

    def fields(text):
        return {field: " ".join(split(normalise_text(text))) for field, split in splits.items()}

    mapped = {field: {"type": "text", "analyzer": "whitespace"} for field in splits}
    client.indices.create(index=name, body={"mappings": {"properties": mapped}})
    try:
        actions = ({"_id": r["id"], **fields(f"{r['title']} {r['text']}")} for r in stored)
        bulk(client, actions, index=name, refresh=True)
        found = {f"BM25 on {field}": [] for field in splits}
        for field, terms in (pair for text in texts for pair in fields(text).items()):
            body = {"query": {"match": {field: terms}}, "size": 5, "_source": False}
            hits = client.search(index=name, body=body)["hits"]["hits"]
            found[f"BM25 on {field}"].append([hit["_id"] for hit in hits])
        return found
    finally:
        client.indices.delete(index=name)


def patents(arguments, settings):
    """Index the patents among the abstracts, and ask for each in four ways."""
    with scratch_index(arguments.url, settings) as index:
        outcome = index.add([record for path in arguments.corpora for record in records(path)])
        print(f"{outcome.summary.documents} indexed, {outcome.summary.duplicates} duplicates")
        own, first = records(arguments.corpora[0]), Counter()
        for patent in own:
            claims = patent["claims"].strip().split("\n")
            asked = {
                "its abstract retold": RETOLD[patent["id"]],
                "the same as a claim": {"claims": RETOLD[patent["id"]]},
                "its claims": {"claims": patent["claims"]},
                "its longest claim, below a new text": f"{OTHER_CLAIMS}{max(claims, key=len)}",
            }
            for name, query in asked.items():
                first[name] += index.query(query, top=5, nearest=True)[0].id == patent["id"]
        for name, count in first.items():
            print(f"{name}: first for {count} of {len(own)}")

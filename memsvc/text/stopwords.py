"""Function words, which say how a question is asked and not what it is about."""

_ENGLISH = """
a about above after again against all also am an and any are aren as at be because been before being below between
both but by can could couldn did didn do does doesn doing don down during each few for from further had hadn has hasn
have haven having he her here hers herself him himself his how i if in into is isn it its itself just many me might
more most much must my myself no nor not of off on once only or other our ours ourselves out over own same shall she
should shouldn so some such than that the their theirs them themselves then there these they this those through to too
under until up us very was wasn we were weren what when where which while who whom whose why will with would wouldn you
your yours yourself yourselves
"""
_CHINESE = """
什么 怎么 怎样 如何 哪里 哪儿 哪个 哪些 哪天 哪一 为什 为何 多少 是否 是什 是哪 是谁 是多 是怎 有哪 有什 有没 没有
了什 了哪 了吗 了几 的是 在哪 我们 你们 他们 她们 我的 你的 他的 她的 我在 我是 我有 这个 那个 这些 那些 一个 一下
请问 时候 么时 可以 以及 还是 或者 关于 的 了 吗 呢 是 在 和 我 你
"""
_RUSSIAN = "а в во где для до за и из к как какая какие какой когда кто ли мы на не о от по почему с у что это я"

STOP_WORDS = frozenset(f"{_ENGLISH} {_CHINESE} {_RUSSIAN}".split())

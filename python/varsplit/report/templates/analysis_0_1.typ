*Heavy tails.* Where a cell's residual kurtosis passes its normal 95% point, the moment intervals are joined with a bootstrap-$t$ over samples, and the findings quote those.

*Contrasts* compare sample means: by the paired $t$ test where models share samples, and by Welch's where they do not. Intervals are simultaneous (Bonferroni) over the models of one metric at one amount. A model is best when it beats every other. Rankings come from draws that are joint across models that share samples. Targets and crossings are read from straight lines between the amounts that were run.

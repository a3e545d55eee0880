# A user's script, which knows nothing of whose tools are on the PATH. $1 is the data folder.
svm-scale -l -1 -u 1 -s range "$1/svmguide1" > train; echo "status $?"
svm-scale -r range "$1/svmguide1.t" > test; echo "status $?"
svm-train -q -c 2 -g 2 -v 5 train; echo "status $?"
svm-train -q -c 2 -g 2 -w0 2 -w1 0.5 -b 1 -e 0.00001 train; echo "status $?"
svm-predict test train.model labels; echo "status $?"
svm-predict -b 1 test train.model probabilities; echo "status $?"
svm-predict test absent.model nothing; echo "status $?"

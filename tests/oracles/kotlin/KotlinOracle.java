// Definitions according to the Kotlin compiler's parser. See score_definitions.py for the protocol.
// It is in a folder of its own because, unlike the other Java here, it needs that compiler to build.

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jetbrains.kotlin.cli.common.messages.MessageCollector;
import org.jetbrains.kotlin.cli.jvm.compiler.EnvironmentConfigFiles;
import org.jetbrains.kotlin.cli.jvm.compiler.KotlinCoreEnvironment;
import org.jetbrains.kotlin.config.CommonConfigurationKeys;
import org.jetbrains.kotlin.config.CompilerConfiguration;
import org.jetbrains.kotlin.psi.*;
import com.intellij.openapi.util.Disposer;
import com.intellij.psi.PsiElement;
import com.intellij.psi.util.PsiTreeUtil;

public class KotlinOracle {
    public static void main(String[] arguments) throws Exception {
        var configuration = new CompilerConfiguration();
        configuration.put(CommonConfigurationKeys.MESSAGE_COLLECTOR_KEY, MessageCollector.Companion.getNONE());
        var environment = KotlinCoreEnvironment.createForProduction(
                Disposer.newDisposable(), configuration, EnvironmentConfigFiles.JVM_CONFIG_FILES);
        var factory = new KtPsiFactory(environment.getProject(), false);
        for (String path : new BufferedReader(new InputStreamReader(System.in)).lines().toList()) {
            String text = Files.readString(Path.of(path)).replace("\r\n", "\n");
            KtFile file = factory.createFile(Path.of(path).getFileName().toString(), text);
            if (PsiTreeUtil.hasErrorElements(file)) {
                System.out.println(path);
            } else {
                print(path, text, "", file.getDeclarations());
            }
        }
        System.exit(0);
    }

    static void print(String path, String text, String parent, List<? extends KtDeclaration> declarations) {
        for (KtDeclaration declaration : declarations) {
            PsiElement word = nameOf(declaration);
            if (word != null) {
                long line = 1 + text.chars().limit(word.getTextOffset()).filter(it -> it == '\n').count();
                String kind = declaration.getClass().getSimpleName();
                System.out.println(String.join("\t", path, parent, word.getText(), kind, "" + line));
            }
            if (declaration instanceof KtClassOrObject type) {
                String owner = word == null ? parent : word.getText();
                var parameters = type.getPrimaryConstructorParameters().stream();
                print(path, text, owner, parameters.filter(KtParameter::hasValOrVar).toList());
                print(path, text, owner, type.getDeclarations());
            } else if (declaration instanceof KtScript script) {
                print(path, text, parent, script.getDeclarations());
            }
        }
    }

    /** The word that names a declaration. An `init` block has none, and a companion may have none. */
    static PsiElement nameOf(KtDeclaration declaration) {
        if (declaration instanceof KtSecondaryConstructor constructor) {
            return constructor.getConstructorKeyword();
        }
        return declaration instanceof KtNamedDeclaration named ? named.getNameIdentifier() : null;
    }
}
